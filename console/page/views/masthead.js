// The bar at the top: the sections, who is signed in, and the choice of colours.

import { h } from "../lib/dom.js";
import { href } from "../lib/route.js";
import { forThisBrowser } from "../lib/storage.js";

const themeKey = "ramjet.theme";
const themes = { auto: "System theme", light: "Light", dark: "Dark" };

const root = document.documentElement;
root.dataset.theme = forThisBrowser.getItem(themeKey) ?? "auto";

function chooseTheme({ target }) {
  root.dataset.theme = target.value;
  forThisBrowser.setItem(themeKey, target.value);
}

export const masthead = ({ sections, current, identity, signOut }) =>
  h("header.masthead", null, h("div", null,
    h("a.brand", { href: href([]) }, h("img", { src: "icon.svg", alt: "", width: 20, height: 20 }), "Ramjet"),
    sections.length > 0 && h("nav", { "aria-label": "Sections" }, sections.map(({ section, label }) =>
      h("a", { href: href([section]), "aria-current": section === current && "page" }, label))),
    h("div.session", null,
      identity && h("span.optional", null, "Times are in UTC"),
      identity?.member && h("span.optional", null, "Member ", h("b.name", null, identity.member)),
      identity?.open === false && [h("b.name", null, identity.name), h("button.small", { onclick: signOut }, "Sign out")],
      h("select", { "aria-label": "Theme", onchange: chooseTheme }, Object.entries(themes).map(([theme, label]) =>
        h("option", { value: theme, selected: theme === root.dataset.theme }, label))))));
