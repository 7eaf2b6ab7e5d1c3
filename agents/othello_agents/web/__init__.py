"""The board in the browser: a small server, and the page in `page/`."""
