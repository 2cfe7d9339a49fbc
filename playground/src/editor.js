// The editor. It lives in a shadow root, where CodeMirror adds its styles in a way that the page's policy allows.

import * as cm from "../vendor/codemirror.js";
import { firstToken } from "./snql.js";

/** @import { Completion } from "@codemirror/autocomplete" */
/** @import { Refusal } from "./api.js" */

const language = cm.StreamLanguage.define({
  token(stream) {
    if (stream.eatSpace()) return null;
    const { length, kind } = firstToken(stream.string.slice(stream.pos));
    stream.pos += length;
    return kind;
  },
});

const colours = cm.HighlightStyle.define([
  { tag: cm.tags.keyword, color: "var(--keyword)" },
  { tag: cm.tags.typeName, color: "var(--function)" },
  { tag: cm.tags.string, color: "var(--string)" },
  { tag: [cm.tags.number, cm.tags.atom], color: "var(--number)" },
]);

const theme = cm.EditorView.theme({
  "&": { maxHeight: "40vh" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { font: "13px/1.7 var(--mono)", fontVariantLigatures: "none" },
  ".cm-content": { minHeight: "120px", padding: "12px 0", caretColor: "var(--accent)" },
  ".cm-gutters": { padding: "0 6px 0 8px", border: "0", background: "none", color: "var(--muted)", opacity: "0.7" },
  "&.cm-focused .cm-matchingBracket": { background: "var(--accent-wash)" },
  ".cm-lintRange-error": {
    background: "var(--bad-wash)",
    textDecoration: "underline wavy var(--bad) 1px",
    textUnderlineOffset: "4px",
  },
  ".cm-tooltip": {
    border: "1px solid var(--line)",
    borderRadius: "8px",
    background: "var(--surface)",
    boxShadow: "var(--shadow)",
  },
  ".cm-tooltip.cm-tooltip-autocomplete > ul": { maxHeight: "16em", padding: "4px", font: "12.5px var(--mono)" },
  ".cm-tooltip.cm-tooltip-autocomplete > ul > li": {
    display: "flex",
    gap: "24px",
    padding: "5px 8px",
    borderRadius: "4px",
  },
  ".cm-tooltip-autocomplete ul li[aria-selected]": { background: "var(--accent-wash)", color: "inherit" },
  ".cm-completionMatchedText": { color: "var(--accent)", textDecoration: "none" },
  ".cm-completionDetail": { marginLeft: "auto", color: "var(--muted)", font: "11px/1.5 var(--sans)" },
  ".cm-tooltip.cm-completionInfo": { margin: "0 6px", padding: "8px 12px" },
  ".cm-diagnostic-error": { padding: "8px 12px", border: "0" },
});

export class Editor {
  /**
   * @param {HTMLElement} host
   * @param {object} handlers
   * @param {() => void} handlers.run
   * @param {() => void} handlers.change
   * @param {(text: string, before: string) => Completion[]} handlers.complete
   */
  constructor(host, { run, change, complete }) {
    const root = host.attachShadow({ mode: "open" });
    const completion = cm.autocompletion({
      icons: false,
      override: [
        ({ state, pos, explicit }) => {
          const text = state.doc.toString();
          const word = /[\w.]*$/.exec(text.slice(Math.max(0, pos - 200), pos))?.[0] ?? "";
          if (/^\d/.test(word) || (!word && !explicit)) return null;
          const from = pos - word.length;
          return { from, options: complete(text, text.slice(0, from)), validFor: /^[\w.]+$/ };
        },
      ],
    });
    const keys = cm.keymap.of([
      { key: "Mod-Enter", run: (view) => (cm.closeCompletion(view), run(), true) },
      { key: "Tab", run: cm.acceptCompletion },
      ...cm.closeBracketsKeymap,
      ...cm.defaultKeymap,
      ...cm.historyKeymap,
    ]);
    this.view = new cm.EditorView({
      parent: root,
      root,
      extensions: [
        [language, cm.syntaxHighlighting(colours), theme, completion, keys],
        [cm.lineNumbers(), cm.history(), cm.closeBrackets(), cm.bracketMatching(), cm.EditorView.lineWrapping],
        cm.EditorView.contentAttributes.of({ "aria-label": "SnQL" }),
        cm.EditorView.updateListener.of((update) => update.docChanged && change()),
      ],
    });
  }

  get text() {
    return this.view.state.doc.toString();
  }

  /** The former text can be had back with undo. */
  set text(insert) {
    this.view.dispatch({ changes: { from: 0, to: this.view.state.doc.length, insert } });
  }

  /** @param {string} text */
  insert(text) {
    this.view.dispatch(this.view.state.replaceSelection(text));
    this.view.focus();
  }

  /** @param {Refusal} [refusal] About the present text. */
  underline(refusal) {
    const { state } = this.view;
    /** @type {import("@codemirror/lint").Diagnostic[]} */
    const marks = [];
    if (refusal?.place && refusal.place.line <= state.doc.lines) {
      const { line, column, width } = refusal.place;
      const { from, text } = state.doc.line(line);
      const characters = [...text];
      // What is missing at the end of a line is marked on its last character.
      const start = Math.max(0, Math.min(column, characters.length) - 1);
      /** @param {number} count */
      const after = (count) => from + characters.slice(0, count).join("").length;
      marks.push({ from: after(start), to: after(start + width), severity: "error", message: refusal.message });
    }
    this.view.dispatch(cm.setDiagnostics(state, marks));
  }
}
