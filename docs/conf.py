"""Sphinx's settings. `make docs` builds the manual into `site/`, without using the network.

The source folder is the repository's root, so that a page's links to scripts and results work both
in the site and in plain Markdown.
"""

import sys
from pathlib import Path

import othello_gym

sys.path.insert(0, str(Path(__file__).parent))

project = "othello-gym"
release = othello_gym.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "manual"]

root_doc = "docs/index"
source_suffix = dict.fromkeys([".md", ".py", ".ipynb"], "markdown")  # `manual` converts the others
myst_heading_anchors = 4
smartquotes = False  # which would turn --flag into a dash

default_role = "literal"
autodoc_member_order = "bysource"
autodoc_inherit_docstrings = False  # they would come from other libraries
autodoc_typehints = "description"
autodoc_typehints_description_target = "documented_params"
napoleon_numpy_docstring = False
napoleon_use_ivar = True
python_use_unqualified_type_names = True
toc_object_entries_show_parents = "hide"
maximum_signature_line_length = 200

html_theme = "furo"
html_title = project
html_static_path = html_css_files = ["manual.css"]
html_copy_source = False
html_show_copyright = False
html_domain_indices = False
