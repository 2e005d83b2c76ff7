// Items, keys and values stay JSON text from the API to the screen, since parsing would round their 64-bit numbers.

import { h } from "./dom.js";

const tokensOf = (json) => json.match(/"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\]:,]|[^\s"{}[\]:,]+/g) ?? [];
const nesting = (token) => (token === "{" || token === "[" ? 1 : token === "}" || token === "]" ? -1 : 0);

export function isJSON(text) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** Parses JSON, but leaves the values of the named fields as their text. */
export function parseExcept(json, fields) {
  const names = fields.map((field) => JSON.stringify(field));
  const tokens = tokensOf(json);
  const parts = [];
  for (let i = 0; i < tokens.length; ) {
    if (tokens[i - 1] !== ":" || !names.includes(tokens[i - 2])) {
      parts.push(tokens[i++]);
      continue;
    }
    const start = i;
    for (let depth = 0; (depth += nesting(tokens[i++])) > 0 && i < tokens.length; );
    parts.push(JSON.stringify(tokens.slice(start, i).join("")));
  }
  return JSON.parse(parts.join(""));
}

// Undoes needless escapes, and escapes the characters that would reorder the text around them.
const legible = (token) =>
  JSON.stringify(JSON.parse(token)).replace(/\p{Bidi_Control}/gu, (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** Shows JSON in colour, on one line or indented. Other text, such as JSON that has been cut short, is shown as it is. */
export function showJSON(text, { indented = false } = {}) {
  if (!isJSON(text)) return h("code", null, text);
  let depth = 0;
  const parts = tokensOf(text).map((token, i, tokens) => {
    const step = nesting(token);
    depth += step;
    const newline = indented && nesting(tokens[i + step] ?? "") * step >= 0 ? `\n${"  ".repeat(depth)}` : "";
    if (step !== 0) return step > 0 ? token + newline : newline + token;
    if (token === ",") return `,${newline || " "}`;
    if (token === ":") return ": ";
    if (token[0] !== '"') return h("span.literal", null, token);
    return h(tokens[i + 1] === ":" ? "span.key" : "span.string", null, legible(token));
  });
  return h("code.json", null, parts);
}
