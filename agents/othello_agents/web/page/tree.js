// A game with its variations. Positions come from the server, which knows the rules.

export class Node {
  children = []; // the first continues the line, the others are variations
  worth = null; // Black's lead here: {value, proven}
  verdict = null; // on the move that led here: {lost, mark, best, proven}
  ratings = {}; // of the legal moves, for the mover: {square: {value, proven}}
  chosenBy = null; // the id of the agent that chose this move, if the present server asked it
  opinions = new Map(); // by agent: {unit, values, choice}

  /** `player` is the name of whoever made the move, or "" if that is unknown. */
  constructor(position, move = null, parent = null, player = "") {
    Object.assign(this, { position, move, parent, player });
  }

  /** The colour that made the move. */
  get mover() {
    return this.parent.position.to_play;
  }

  /** For each colour, the names of all who made its moves up to here, or "" if none is known. */
  get players() {
    return [0, 1].map((color) => {
      const own = this.path.slice(1).filter((node) => node.mover === color);
      const names = new Set(own.map((node) => node.player || "unknown"));
      return own.some((node) => node.player) ? [...names].join(" and ") : "";
    });
  }

  /** The nodes from the start to this one. */
  get path() {
    return this.parent ? [...this.parent.path, this] : [this];
  }

  /** The last node of the line that goes on from here. */
  get end() {
    return this.children[0]?.end ?? this;
  }

  /** The last nodes of all lines from here, the main one first. */
  get ends() {
    return this.children.length ? this.children.flatMap((child) => child.ends) : [this];
  }

  /** This node and all that follow it, in any line. */
  get nodes() {
    return [this, ...this.children.flatMap((child) => child.nodes)];
  }

  /** The first node of the outermost variation that holds this one, if any does. */
  get branch() {
    return this.path.find((node) => node.parent && node.parent.children[0] !== node);
  }

  get moves() {
    return this.path.slice(1).map((node) => node.move);
  }

  /** The game up to here, as the server reads it. */
  get game() {
    return { start: this.path[0].position.text, moves: this.moves };
  }

  child(move) {
    return this.children.find((child) => child.move === move);
  }

  /** The node after a move, which is added unless it is there. */
  add(move, position, player) {
    if (!this.child(move)) this.children.push(new Node(position, move, this, player));
    return this.child(move);
  }

  remove() {
    this.parent.children = this.parent.children.filter((child) => child !== this);
  }

  /** Makes the line through this node the main one. */
  promote() {
    for (const node of this.path.slice(1)) {
      node.remove();
      node.parent.children.unshift(node);
    }
  }
}
