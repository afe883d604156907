// What the parts of a result's page share: the job, the user's place in it, and its queries.

import { get, path, withQuery } from "../api.js";
import { levelCounts } from "../levels.js";
import * as ui from "../widgets.js";
import { Place, atCommunity, atVertex } from "./place.js";

const REMEMBERED_ANSWERS = 60;
export const INDEXING = "Loading… A large result is indexed the first time, which takes a while.";

export class Result {
  #answers = new Map();
  /** Brings the map and the chosen community into view. The page sets it. */
  reveal;

  constructor(job, contents, query, signal) {
    Object.assign(this, { job, contents, signal });
    this.route = path`jobs/${job.id}/result`;
    this.levelCounts = levelCounts(job.summary);
    this.place = new Place(job.id, this.levelCounts.length, query, signal);
  }

  /** The parameters that make a query about the level, or the cut of a dendrogram, that is being shown. */
  get scope() {
    return { level: this.place.now.level, k: this.place.now.k };
  }

  get hasConfidence() {
    return this.scope.level === 1 && this.scope.k == null && this.contents.columns.includes("confidence");
  }

  /** The columns that every list of vertices has, if the result has them. */
  get usualColumns() {
    return [this.hasConfidence && "confidence", this.contents.attributes.includes("name") && "name"].filter(
      Boolean,
    );
  }

  /** Return a route under the result with its query, which may ask for several further `columns`. */
  address(route, query, columns) {
    return withQuery(`${this.route}/${route}`, { ...query, column: columns });
  }

  /** Return the answer to a query. A result never changes, so the map and the tables share recent ones. */
  ask(route, query, columns) {
    const address = this.address(route, { ...this.scope, ...query }, columns);
    if (!this.#answers.has(address)) {
      const answer = get(address, {}, this.signal);
      answer.catch(() => this.#answers.delete(address));
      this.#answers.set(address, answer);
      if (this.#answers.size > REMEMBERED_ANSWERS) this.#answers.delete(this.#answers.keys().next().value);
    }
    return this.#answers.get(address);
  }

  figuresOf(community, level = this.scope.level) {
    return this.ask(`communities/${community}`, { level, page_size: 1, explain: true });
  }

  /** Return the map of a community's parts at the next level, or null if it is not divided there. */
  async partsOf(community, level = this.scope.level) {
    if (level >= this.levelCounts.length) return null;
    const parts = await this.ask("map", { level: level + 1, parent: community });
    return parts.total > 1 ? parts : null;
  }

  /** Go to another `level` or `k`. Communities have other numbers there, so only a chosen vertex is kept. */
  async rescope(changes) {
    const { vertex, side } = this.place.now;
    const lookup = vertex != null && this.ask("vertices", { id: vertex, side, ...changes }).catch(() => null);
    const found = lookup && (await lookup)?.items[0];
    this.place.go({ ...(found ? atVertex(found) : atCommunity(null)), parent: null, ...changes });
  }

  pagedTable(route, query, options) {
    const { scope, signal } = this;
    return ui.pagedTable({
      route: `${this.route}/${route}`,
      query: { ...scope, ...query },
      signal,
      ...options,
    });
  }
}
