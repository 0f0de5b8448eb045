// Two variants' expanded code as one listing, with the changed words marked.
"use strict";

const MOST_TABLE_CELLS = 4e6;
const CONTEXT_ROWS = 3;

// The pairs of indices at which `a` and `b` agree, in order: their common start and end, and a
// longest common subsequence of what lies between.
function matches(a, b) {
  const pairs = [];
  (function within(i, endA, j, endB) {
    while (i < endA && j < endB && a[i] === b[j]) pairs.push([i++, j++]);
    let tail = 0;
    for (; i < endA && j < endB && a[endA - 1] === b[endB - 1]; endA--, endB--) tail++;
    if ((endA - i) * (endB - j) <= MOST_TABLE_CELLS) {
      for (const [x, y] of longestCommon(a.slice(i, endA), b.slice(j, endB)))
        pairs.push([i + x, j + y]);
    } else {
      // Too large for a table: split at the pair nearest the middle, which may miss a few others.
      const [x, y] = middlePair(a, i, endA, b, j, endB);
      within(i, x, j, y);
      within(x, endA, y, endB);
    }
    while (tail--) pairs.push([endA++, endB++]);
  })(0, a.length, 0, b.length);
  return pairs;
}

function middlePair(a, startA, endA, b, startB, endB) {
  const places = (items, start, end) => {
    const only = new Map();
    for (let at = start; at < end; at++) only.set(items[at], only.has(items[at]) ? NONE : at);
    return only;
  };
  const inB = places(b, startB, endB);
  const unique = [...places(a, startA, endA)].map(([item, at]) => [at, inB.get(item) ?? NONE]);
  const usable = unique.filter((pair) => !pair.includes(NONE));
  return usable[usable.length >> 1] ?? [(startA + endA) >> 1, (startB + endB) >> 1];
}

function* longestCommon(a, b) {
  const width = b.length + 1;
  const best = new Uint16Array((a.length + 1) * width);
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1, at = i * width + j; j >= 0; j--, at--) {
      best[at] =
        a[i] === b[j] ? best[at + width + 1] + 1 : Math.max(best[at + width], best[at + 1]);
    }
  }
  for (let i = 0, j = 0; i < a.length && j < b.length; ) {
    if (a[i] === b[j]) yield [i++, j++];
    else if (best[(i + 1) * width + j] >= best[i * width + j + 1]) i++;
    else j++;
  }
}

// One source line may give several rows. A row's words are compared with those of the row that has
// the same source line and the same turn on the other side.
function withTurns(rows) {
  rows.forEach((row, at) => {
    row.turn = rows[at - 1]?.origin === row.origin ? rows[at - 1].turn + 1 : 0;
  });
  return rows;
}

const compare = {
  pane: $("#compare"),
  listings: [],

  show() {
    for (const listing of this.listings.splice(0)) listing.close();
    const rows = this.merged(now.unit.rows(now.variant), now.unit.rows(now.other));
    const count = (change) => rows.filter((row) => row.change === change).length;
    const [removed, added] = [count("removed"), count("added")];
    $("#changes").textContent =
      removed + added
        ? `${counted(removed, "line")} removed, ${added} added`
        : "The two expand to the same code.";
    const spell = (name, variant, className) =>
      variant.defines.has(name) && make("code", { className }, spellOption(name, variant));
    $("#differing").replaceChildren(
      ...differingDefines(now.variant, now.other).map((name) =>
        make("span", {}, spell(name, now.variant, "removed"), spell(name, now.other, "added")),
      ),
    );
    $("#difference").replaceChildren(...this.blocks(rows));
  },

  merged(before, after) {
    const numbers = new Map();
    const numbered = (rows) =>
      rows.map((row) => {
        const text = now.unit.text(row);
        if (!numbers.has(text)) numbers.set(text, numbers.size);
        return numbers.get(text);
      });
    const rows = [];
    let [i, j] = [0, 0];
    const agreeing = matches(numbered(before), numbered(after));
    for (const [x, y] of [...agreeing, [before.length, after.length]]) {
      const [gone, come] = [before.slice(i, x), after.slice(j, y)].map(withTurns);
      const partner = (others, row) =>
        others.find((other) => other.origin === row.origin && other.turn === row.turn);
      for (const row of gone)
        rows.push({ ...row, change: "removed", partner: () => partner(come, row) });
      for (const row of come)
        rows.push({ ...row, change: "added", partner: () => partner(gone, row) });
      if (x < before.length) rows.push(before[x]);
      [i, j] = [x + 1, y + 1];
    }
    return rows;
  },

  blocks(rows) {
    const isNear = (at) =>
      rows.slice(Math.max(0, at - CONTEXT_ROWS), at + CONTEXT_ROWS + 1).some((row) => row.change);
    const runs = [];
    rows.forEach((row, at) => {
      const shown = isNear(at);
      const last = runs.at(-1);
      if (last?.shown !== shown || (shown && last.file !== row.file))
        runs.push({ shown, file: row.file, rows: [] });
      runs.at(-1).rows.push(row);
    });
    let named;
    return runs.flatMap((run) => {
      if (run.shown && run.file !== named) {
        named = run.file;
        return [make("h2", {}, now.unit.files[named][0]), this.listing(run.rows)];
      }
      if (run.shown) return this.listing(run.rows);
      return lazyFold(`${counted(run.rows.length, "line")} alike`, () => this.listing(run.rows));
    });
  },

  listing(rows) {
    this.listings.push(new Listing(rows, this.draw, this.pane));
    return this.listings.at(-1).element;
  },

  draw(row) {
    const texts = ({ words }) => words.map((word) => now.unit.words[word][0].trimStart());
    const partner = row.partner?.();
    const marked = new Set(partner ? row.words.keys() : []);
    for (const [at] of partner ? matches(texts(row), texts(partner)) : []) marked.delete(at);
    return drawWords(
      make("div", { className: `line ${row.change ?? ""}` }, gutter(row)),
      row,
      marked,
    );
  },
};
