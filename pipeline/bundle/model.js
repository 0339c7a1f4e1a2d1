// Runs a keras-copy model of text with LiteRT.js, in a page or in a worker.
//
//     import { Model } from "./model.js";
//     const model = await Model.load();
//     const answer = await model.predict("some text");
//
// It gives what model.py gives, but that spans are JavaScript's own indices, as `slice` takes them.

import { Tensor, getGlobalLiteRtPromise, loadAndCompile, loadLiteRt } from "@litertjs/core";

/** @typedef {[number, number]} Span */
/** @typedef {{text: string, copied: number, span: Span | null}} Token */
/** @typedef {{span: Span, text: string, confidence: number}} Edit */
/**
 * @typedef {object} Field A string, number, boolean or null of the output.
 * @property {(string | number)[]} path
 * @property {string | number | boolean | null} value
 * @property {Span | null} span Where the input has it, if it was copied from one place.
 * @property {number | null} confidence Only a tagger gives it.
 */
/**
 * @typedef {object} Prediction
 * @property {string} text
 * @property {number} score
 * @property {number} confidence The probability that the output is right.
 * @property {boolean} truncated Whether only a part of the input was read.
 * @property {boolean} cut Whether the output stopped at a length limit.
 * @property {true} [declined] There is no answer that is valid and sure enough.
 * @property {Token[]} tokens
 * @property {Edit[]} [edits] From an editing model, in order.
 * @property {any} [value] The text, parsed, if it is a JSON object or list.
 * @property {Field[]} [fields]
 */

const NO_OUTPUT = -1e9;
const LEXEME = /"(?:[^"\\]|\\.)*"|[{}[\]:,]|[^\s{}[\]:,"]+/g;

export class Model {
  #compiled;
  #size;
  /** What the file says about itself. @type {Record<string, any>} */
  about;

  /**
   * @param {string | URL} [file]
   * @param {string | URL} [wasm] Where the folder `wasm` of @litertjs/core is served.
   * @returns {Promise<Model>}
   */
  static async load(file = new URL("model.tflite", import.meta.url), wasm) {
    const response = await fetch(file);
    if (!response.ok) throw new Error(`${file} gave the status ${response.status}.`);
    const bytes = new Uint8Array(await response.arrayBuffer());
    const about = readAbout(bytes);
    const folder = () => wasm ?? new URL("../wasm/", import.meta.resolve("@litertjs/core"));
    await (getGlobalLiteRtPromise() ?? loadLiteRt(String(folder())));
    return new Model(await loadAndCompile(bytes, { accelerator: "wasm" }), about);
  }

  /**
   * @param {import("@litertjs/core").CompiledModel} compiled
   * @param {Record<string, any>} about
   */
  constructor(compiled, about) {
    this.#compiled = compiled;
    this.#size = compiled.getInputDetails()[0].shape[0];
    this.about = about;
  }

  /**
   * @param {string} text
   * @returns {Promise<Prediction>}
   */
  async predict(text) {
    text = text.replace(/\p{Surrogate}/gu, "\ufffd");
    const { places, declined, ...line } = await (this.about.splitting ? this.#edit(text) : this.#answer(text));
    if (declined) return { ...line, declined };
    const value = readValue(line.text);
    if (value === null || typeof value !== "object") return line;
    return { ...line, value, fields: readFields(line.text, line.tokens, places) };
  }

  /** Frees its memory. */
  delete() {
    this.#compiled.delete();
  }

  async #edit(text) {
    const whole = { score: 0, confidence: 1, truncated: false, declined: false, cut: false, tokens: [], edits: [] };
    for (const { begin, end, goesOn, stops } of segments(text, this.about.splitting)) {
      const part = await this.#answer(text.slice(begin, end).replaceAll("\0", " "), begin); // NUL is padding.
      whole.score = Math.max(whole.score + part.score, NO_OUTPUT);
      whole.confidence *= part.confidence;
      for (const flag of ["truncated", "declined", "cut"]) whole[flag] ||= part[flag];
      whole.tokens.push(...part.tokens);
      // The model takes a sentence that was cut for a whole one, and would mend its two ends.
      whole.edits.push(...part.edits.filter(({ span }) => !(goesOn && span[0] === begin) && !(stops && span[1] === end)));
    }
    const parts = whole.edits.map((edit, i) => text.slice(whole.edits[i - 1]?.span[1] ?? 0, edit.span[0]) + edit.text);
    return { text: parts.join("") + text.slice(whole.edits.at(-1)?.span[1] ?? 0), ...whole };
  }

  /** By one call, for a `text` that stands at `start` in the input. */
  async #answer(text, start = 0) {
    const characters = [...text];
    const skipped = this.about.text.keep === "end" ? Math.max(characters.length - this.#size, 0) : 0;
    const out = await this.#call(characters.slice(skipped, skipped + this.#size));
    const indices = [start];
    for (const character of characters) indices.push(indices.at(-1) + character.length);
    const span = (begin, end) => (begin < 0 ? null : [indices[begin + skipped], indices[end + skipped]]);
    const list = (count, item) => Array.from({ length: count[0] }, (_, i) => item(i));
    const width = out.tokens.length / out.copied.length;
    const written = asText(out.text);
    const answer = {
      text: out.declined[0] && written ? text : written, // It could return only what it was given.
      score: out.score[0],
      confidence: out.confidence[0],
      truncated: Boolean(out.truncated[0]) || characters.length > this.#size,
      declined: Boolean(out.declined[0]),
      cut: Boolean(out.cut[0]),
      tokens: list(out.count, (i) => ({
        text: asText(out.tokens.subarray(i * width, (i + 1) * width)),
        copied: rounded(out.copied[i]),
        span: span(out.begin[i], out.end[i]),
      })),
    };
    if (out.field_count) {
      answer.places = list(out.field_count, (i) => ({
        span: span(out.field_begin[i], out.field_end[i]),
        confidence: rounded(out.field_confidence[i]),
      }));
    }
    if (out.edit_count) {
      answer.edits = list(out.edit_count, (i) => ({
        span: span(out.edit_begin[i], out.edit_end[i]),
        text: asText(out.text.subarray(out.edit_text_begin[i], out.edit_text_end[i])),
        confidence: rounded(out.edit_confidence[i]),
      }));
    }
    return answer;
  }

  /** The file's own outputs, as flat arrays. */
  async #call(characters) {
    const codes = new Int32Array(this.#size);
    codes.set(characters.map((character) => character.codePointAt(0)));
    const source = new Tensor(codes, [this.#size]);
    let tensors = {};
    try {
      tensors = await this.#compiled.run("serving_default", { source });
      return Object.fromEntries(Object.entries(tensors).map(([name, x]) => [name, x.toTypedArray().slice()]));
    } finally {
      for (const tensor of [source, ...Object.values(tensors)]) tensor.delete();
    }
  }
}

/** The file ends in a zip archive, whose one member is stored as it is, just before its directory. */
function readAbout(bytes) {
  const view = new DataView(bytes.buffer), last = bytes.length - 22;
  if (last < 0 || view.getUint32(last, true) !== 0x06054b50) throw new Error("This is not a whole keras-copy model.");
  const directory = last - view.getUint32(last + 12, true);
  return JSON.parse(new TextDecoder().decode(bytes.subarray(directory - view.getUint32(directory + 24, true), directory)));
}

function asText(codes) {
  return Array.from(codes.filter(Boolean), (code) => String.fromCodePoint(code)).join("");
}

function rounded(share) {
  return Math.round(share * 1e4) / 1e4;
}

// An editing model reads a text of any length, one segment at a time.

/** Where each begins and ends, and whether it does so inside a sentence, for want of room. */
function* segments(text, rule) {
  const characters = [...text], visible = new RegExp(rule.visible, "u");
  const shortened = (stretch, rewrites) => [...rule[rewrites].reduce(
    (kept, [pattern, replacement]) => kept.replace(new RegExp(pattern.replace("(?s)", ""), "gsu"), replacement.replaceAll("\\", "$")),
    stretch.join(""),
  )];
  for (let at = 0, begin = 0, goesOn = false; at < characters.length; ) {
    let length = 1, stops = false;
    const isSegment = visible.test(characters[at]);
    if (isSegment) {
      let kept = shortened(characters.slice(at, at + rule.longest + rule.lookahead), "to_first_end");
      if (kept.length > rule.longest) {
        const room = kept.slice(0, rule.usual + 1);
        kept = shortened(room, "to_last_end");
        if ((stops = !kept.length)) kept = shortened(room, "to_last_gap");
      }
      length = kept.length;
    }
    const end = begin + characters.slice(at, (at += length)).join("").length;
    if (isSegment) {
      yield { begin, end, goesOn, stops };
      goesOn = stops;
    }
    begin = end;
  }
}

// An output that is JSON has a value, and fields: its strings, numbers, booleans and nulls.

function readValue(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

/** A tagger gives each field's span and confidence as `places`. Otherwise they follow from the `tokens`. */
function readFields(text, tokens, places) {
  const fields = [], path = [], placed = places ? [] : [...placedTokens(text, tokens)];
  for (const lexeme of text.matchAll(LEXEME)) {
    const [word] = lexeme, key = path.at(-1); // null stands for a key that is yet to be read
    if (word === "{" || word === "[") path.push(word === "{" ? null : 0);
    else if (word === "}" || word === "]") path.pop();
    else if (word === ",") path[path.length - 1] = typeof key === "number" ? key + 1 : null;
    else if (key === null) path[path.length - 1] = JSON.parse(word);
    else if (word !== ":") {
      const place = places?.[fields.length] ?? { span: copiedFrom(lexeme, placed), confidence: null };
      fields.push({ path: [...path], value: JSON.parse(word), ...place });
    }
  }
  return fields;
}

/** Where each token stands in `text`. The backslash of an escape is left out. */
function* placedTokens(text, tokens) {
  let end = 0;
  for (let { text: token, span } of tokens) {
    if (/(?! )[\p{C}\p{Z}]/u.test(token) && !text.includes(token, end)) token = JSON.stringify(token).slice(1, -1); // A tab stands there as \t.
    const begin = text.indexOf(token, end);
    if (begin < 0) return;
    end = begin + token.length;
    if (token && (span || token !== "\\")) yield { begin, end, span };
  }
}

/** The span of a leaf whose tokens follow each other in the input as they do in the output. */
function copiedFrom(leaf, placed) {
  const quote = Number(leaf[0].startsWith('"')), begin = leaf.index + quote, end = leaf.index + leaf[0].length - quote;
  const tokens = placed.filter((token) => token.begin < end && begin < token.end);
  const isWhole = tokens.length && ["", "\\"].includes(leaf.input.slice(begin, tokens[0].begin)) && tokens.at(-1).end >= end;
  if (!isWhole || !tokens.every((token) => token.span)) return null;
  // An escape makes a gap of the output longer than the input's, and never shorter.
  const isAdjacent = tokens.slice(1).every((token, i) => {
    const step = token.span[0] - tokens[i].span[1];
    return step >= 0 && step <= token.begin - tokens[i].end;
  });
  return isAdjacent ? [tokens[0].span[0], tokens.at(-1).span[1]] : null;
}
