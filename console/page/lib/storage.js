// The browser's storage. Where its settings forbid that, the page works without remembering anything.

function opened(name) {
  try {
    if (window[name]) return window[name];
  } catch {
    // Merely naming it has thrown.
  }
  return { getItem: () => null, setItem() {}, removeItem() {} };
}

export const forThisTab = opened("sessionStorage");
export const forThisBrowser = opened("localStorage");
