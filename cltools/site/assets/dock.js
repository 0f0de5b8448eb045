// The panel at the foot of the page: a macro call step by step, or a -D macro's values.
// Steps are edits that the preprocessor recorded (cltools/site/steps.py). Nothing is expanded here.
"use strict";

const COMPUTED = -1;
const THE_REST = -2;
const MOST_WORDS_SHOWN = 6000;

const dock = {
  element: $("#dock"),

  open(anchor, title, controls, body) {
    this.anchor?.classList.remove("opened");
    this.anchor = anchor;
    anchor.classList.add("opened");
    $("#dock-title").replaceChildren(...title);
    $("#dock-controls").replaceChildren(...controls);
    $("#dock-body").replaceChildren(body);
    this.element.hidden = false;
    this.element.onkeydown = null;
    if (source.pane.contains(anchor)) reveal(source.pane, topWithin(source.pane, anchor));
  },

  close() {
    if (this.element.hidden) return;
    if (this.element.contains(document.activeElement)) this.anchor.focus({ preventScroll: true });
    this.element.hidden = true;
    this.anchor.classList.remove("opened");
  },

  // Whether the anchor has anything to show.
  show(anchor, focus = true) {
    const target = targetOf.get(anchor);
    if (target && isOption(target)) this.showOption(anchor, target.name);
    else if (source.replayOf.has(anchor)) this.showSteps(anchor, target, focus).catch(complain);
    else return false;
    if (focus) this.element.focus({ preventScroll: true });
    return true;
  },

  showOption(anchor, name) {
    const option = now.unit.options.get(name);
    const values = [...valuesOf(name)].map(([value, variants]) =>
      make(
        "a",
        {
          className: "chip",
          href: hrefToVariant(
            now.unit.nearest(now.variant, (each) => each.defines.get(name) === value),
          ),
          ariaCurrent: String(value === now.variant.defines.get(name)),
        },
        spellValue(value),
        make("small", {}, counted(variants.length, "variant")),
      ),
    );
    const fact = (title, parts) =>
      parts.length ? [make("dt", {}, title), make("dd", {}, parts)] : [];
    const hosts = hostLines(name);
    this.open(
      anchor,
      [make("code", {}, spellOption(name))],
      [],
      make(
        "dl",
        { className: "facts" },
        fact("Values", values),
        fact("Accepts", [option?.accepts].filter(Boolean)),
        fact("Required by", [option?.required_by.join(", ")].filter(Boolean)),
        fact(
          "Set by the host",
          hosts.length ? hosts : [make("span", { className: "place" }, now.unit.no_host)],
        ),
      ),
    );
  },

  async showSteps(anchor, target, focus) {
    const { unit, variant } = now;
    const tables = await load(`files/${unit.page}.steps.js`);
    if (variant !== now.variant) return;
    const stepper = new Stepper(tables, source.replayOf.get(anchor));
    const place = placeLink(target, "defined at ");
    this.open(anchor, [make("code", {}, target.name), place], stepper.controls, stepper.element);
    this.element.onkeydown = (event) => stepper.onKey(event);
    stepper.go(1);
    if (focus) this.element.focus({ preventScroll: true });
  },
};

class Stepper {
  constructor(tables, replay) {
    const words = (phrases) =>
      phrases.flatMap((phrase) => tables.phrases[phrase]).map((word) => tables.words[word]);
    const [start, moves] = tables.replays[replay];
    this.start = words(start);
    this.steps = [...tuples(moves, 2)].map(([at, edit]) => {
      const [macro, length, ...phrases] = tables.edits[edit];
      const name = { [COMPUTED]: "built in", [THE_REST]: "all the rest" }[macro];
      const target = name ? null : now.unit.target(macro);
      return { at, length, target, name: name ?? target.name, words: words(phrases) };
    });
    const button = (id, text, title, to) =>
      make("button", { id, title, onclick: () => this.go(to()) }, text);
    this.status = make("span", { id: "step-count", className: "place", role: "status" });
    this.controls = [
      this.status,
      button("step-back", "Back", "Left arrow", () => this.done - 1),
      button("step", "Step", "Right arrow", () => this.done + 1),
      button("step-all", "Result", "End", () => this.steps.length),
    ];
    this.list = make(
      "ol",
      {},
      ["as written", ...this.steps.map((step) => step.name)].map((name, done) =>
        make("li", {}, make("button", { tabIndex: -1, onclick: () => this.go(done) }, name)),
      ),
    );
    this.list.start = 0;
    this.text = make("pre", { id: "step-text", tabIndex: 0 });
    this.applied = make("div", { className: "applied" });
    this.element = make("div", { className: "stepper" }, this.list, this.text, this.applied);
  }

  onKey(event) {
    const next = event.target === dock.element ? { Enter: this.done + 1, " ": this.done + 1 } : {};
    const done = {
      ArrowLeft: this.done - 1,
      ArrowRight: this.done + 1,
      Home: 0,
      End: this.steps.length,
      ...next,
    }[event.key];
    if (done === undefined || event.altKey) return;
    event.preventDefault();
    this.go(done);
  }

  go(wanted) {
    const done = (this.done = Math.max(0, Math.min(wanted, this.steps.length)));
    let words = this.start;
    for (const { at, length, words: put } of this.steps.slice(0, done)) {
      words = words.slice(0, at).concat(put, words.slice(at + length));
    }
    const [last, next] = [this.steps[done - 1], this.steps[done]];
    this.draw(words, last, next);
    this.applied.replaceChildren(...(last?.target ? describe(last.target) : []));
    this.status.textContent = `step ${done} of ${this.steps.length}`;
    this.controls
      .slice(1)
      .forEach((button, at) => (button.ariaDisabled = String(at ? !next : !last)));
    [...this.list.children].forEach((item, at) => (item.ariaCurrent = String(at === done)));
    reveal(this.list, topWithin(this.list, this.list.children[done]));
    const changed = $(".fresh, .next", this.text);
    if (changed) reveal(this.text, topWithin(this.text, changed));
  }

  // What the last step put there is tinted, and the call that the next one takes is underlined.
  draw(words, last, next) {
    const first = Math.max(
      0,
      Math.min((last?.at ?? 0) - MOST_WORDS_SHOWN / 4, words.length - MOST_WORDS_SHOWN),
    );
    const end = Math.min(words.length, first + MOST_WORDS_SHOWN);
    const within = (at, from, length) => at >= from && at < from + length;
    this.text.replaceChildren(first ? `… ${first} tokens …\n` : "");
    let run = null;
    for (const { at, gap, text, className } of laidOut(words, first, end)) {
      const isFresh = last && within(at, last.at, last.words.length);
      const isNext = next && within(at, next.at, next.length);
      const role = [isFresh && "fresh", isNext && "next"].filter(Boolean).join(" ");
      if (run?.className !== role || gap[0] === "\n") {
        run = make("span", { className: role });
        if (isNext)
          Object.assign(run, {
            title: `Expand ${next.name}`,
            onclick: () => this.go(this.done + 1),
          });
        this.text.append(gap, run);
      } else run.append(gap);
      run.append(className ? make("span", { className }, text) : text);
    }
    if (end < words.length) this.text.append(`\n… ${words.length - end} tokens …`);
    if (!words.length) this.text.append(make("span", { className: "place" }, "(nothing)"));
  }
}

// Each word with the space or the line break before it: a statement to a line, indented by braces.
function* laidOut(words, first, end) {
  let [depth, previous] = [0, ""];
  // For each open parenthesis, whether it is that of a `for`, whose `;` end no line.
  const loops = [];
  for (let at = first; at < end; at++) {
    const [spaced, className] = words[at];
    const text = spaced.trimStart();
    if (text === "(") loops.push(previous === "for");
    if (text === ")") loops.pop();
    if (text === "}") depth = Math.max(0, depth - 1);
    const startsLine =
      text === "}" ||
      previous === "{" ||
      (previous === ";" && !loops.at(-1)) ||
      (previous === "}" && !/^[;,)]/.test(text));
    const isApart = text !== spaced || (/[\w$]$/.test(previous) && /^[\w$]/.test(text));
    const gap = startsLine ? `\n${"    ".repeat(depth)}` : " ".repeat(isApart);
    yield { at, gap: at === first ? "" : gap, text, className };
    if (text === "{") depth++;
    previous = text;
  }
}

$("#dock-close").onclick = () => dock.close();
keys.set("Escape", () => {
  tip.hide();
  dock.close();
});
