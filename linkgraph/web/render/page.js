// Runs in each page before the page's own scripts. tab.py calls `rest` and `step` until it is done.
//
// The page's timers run on a clock of ours, which moves only while no request is under way. So
// nothing is slept for, and a page shows the same however busy the machine is.
"use strict";

(() => {
  if (window !== top) return;
  const HORIZON = 2000; // in ms. Later timers are for polling, carousels and idle users
  const FRAME = 50;
  const NESTED = 4; // the least delay of a timer that a timer sets, so that a loop moves the clock
  const MOST_STEPS = 200;
  const LATE = 1000; // from then on, going to another page is a link, as with a meta refresh
  // Taken now, since the page may give these names to things of its own.
  const { Array, JSON, Map, Math, MutationObserver, Node, Promise, Reflect, Set, URL } = window;
  const realFrame = requestAnimationFrame.bind(window);
  const realTimer = setTimeout.bind(window);
  const postTask = scheduler.postTask.bind(scheduler);
  const replaceState = history.replaceState.bind(history);
  const channel = new MessageChannel();
  const timers = new Map();
  let clock = 0;
  let lastId = 0;
  let steps = 0;
  let leastDelay = 0;
  let wantsFrame = false;
  let isLeaving = false;
  let departure = null;
  let patience = 10; // further waits for storage, each of up to LATE
  const chores = new Set();
  const storing = new Set(); // the chores of IndexedDB that have not ended

  function schedule(run, delay, every) {
    timers.set(++lastId, { run, due: clock + Math.max(Number(delay) || 0, leastDelay), every });
    return lastId;
  }

  const callback = (code, args) => () =>
    typeof code === "function" ? code.apply(window, args) : window.eval(code);
  window.setTimeout = (code, delay, ...args) => schedule(callback(code, args), delay);
  window.setInterval = (code, delay, ...args) =>
    schedule(callback(code, args), delay, Math.max(Number(delay) || 0, FRAME));
  window.requestAnimationFrame = (run) => schedule(() => run(performance.now()), FRAME);
  window.requestIdleCallback = (run) =>
    schedule(() => run({ didTimeout: false, timeRemaining: () => FRAME }), FRAME);
  const cancels = ["clearTimeout", "clearInterval", "cancelAnimationFrame", "cancelIdleCallback"];
  for (const name of cancels) window[name] = (id) => void timers.delete(id);
  for (const owner of [Date, performance]) {
    const now = owner.now.bind(owner);
    owner.now = () => now() + Math.ceil(clock);
  }
  window.Date = Date.prototype.constructor = new Proxy(Date, {
    construct: (real, args, kind) =>
      Reflect.construct(real, args.length ? args : [real.now()], kind),
  });

  /** Call `notice` with the result of each call of a method. */
  function watch(owner, name, notice) {
    const original = owner[name];
    owner[name] = function (...args) {
      const result = original.apply(this, args);
      notice(result);
      return result;
    };
  }

  // Work that the browser does on other threads. Even a body is read after its request has ended.
  for (const [owner, ...names] of [
    [Response.prototype, "json", "text", "arrayBuffer", "blob"],
    [WebAssembly, "compile", "compileStreaming", "instantiate", "instantiateStreaming"],
    [window.SubtleCrypto?.prototype ?? {}, "digest", "decrypt", "importKey", "verify"],
  ]) {
    for (const name of names) watch(owner, name, (promise) => chores.add(promise));
  }
  for (const [owner, name, ...ends] of [
    [IDBFactory.prototype, "open", "success", "error", "blocked"],
    [IDBDatabase.prototype, "transaction", "complete", "abort"],
  ]) {
    watch(owner, name, (work) => {
      const chore = new Promise((done) => ends.forEach((end) => work.addEventListener(end, done)));
      chores.add(chore);
      storing.add(chore);
      chore.then(() => storing.delete(chore));
    });
  }
  // Observers are told nothing until a frame is drawn, which most pages need not wait for.
  for (const observer of [IntersectionObserver, ResizeObserver]) {
    watch(observer.prototype, "observe", () => (wantsFrame = true));
  }

  // An animation that a script starts ends by our clock.
  watch(Element.prototype, "animate", (animation) =>
    schedule(() => {
      if (animation.playState !== "running") return;
      animation.finish();
      wantsFrame = true; // which brings its event
    }, animation.effect.getComputedTiming().endTime),
  );
  // No picture is downloaded, so one that a script asks for is said to have come.
  const source = Object.getOwnPropertyDescriptor(HTMLImageElement.prototype, "src");
  Object.defineProperty(HTMLImageElement.prototype, "src", {
    set(url) {
      source.set.call(this, url);
      schedule(() => this.naturalWidth || this.dispatchEvent(new Event("load")));
    },
  });
  HTMLImageElement.prototype.decode = () => Promise.resolve();

  // Every visit is a first one, and random ids must not make an unchanged page differ.
  let seed = 1;
  Math.random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
  window.name = "";
  history.back = history.forward = history.go = () => {};
  try {
    localStorage.clear();
    sessionStorage.clear();
  } catch {
    // about:blank has none
  }
  // The tab moves on to another page, and this one must send nothing then.
  for (const name of ["beforeunload", "pagehide", "unload", "visibilitychange"]) {
    addEventListener(name, (event) => event.stopImmediatePropagation(), true);
  }

  // The page stays, and where it wanted to go is noted.
  navigation.addEventListener("navigate", (event) => {
    if (isLeaving) return event.stopImmediatePropagation();
    if (event.destination.sameDocument) return;
    event.preventDefault();
    const { url } = event.destination;
    if (url !== location.href && event.downloadRequest === null) {
      departure = { url, isLate: clock >= LATE };
    }
  });

  /** Give up this URL, or else going to one that differs only in its hash would load nothing. */
  function leave() {
    isLeaving = true;
    replaceState(null, "", `${location.origin}/?linkgraph-left`);
  }

  const nextTask = () =>
    new Promise((resolve) => {
      channel.port1.onmessage = resolve;
      channel.port2.postMessage(0);
    });

  /** Let queued work run, such as React's, until the document stops changing. */
  async function rest() {
    let quiet = 0;
    const observer = new MutationObserver(() => (quiet = 0));
    observer.observe(document, { childList: true, subtree: true });
    for (let turns = 0; quiet++ < 3 && turns < MOST_STEPS; turns++) {
      if (chores.size) {
        const waiting = [...chores];
        chores.clear();
        // A stream that the page itself feeds may never end.
        await Promise.race([Promise.allSettled(waiting), new Promise((r) => realTimer(r, LATE))]);
        quiet = 0;
      }
      await nextTask();
      await postTask(() => {}, { priority: "background" });
    }
    observer.disconnect();
  }

  /** Run the first timer and those within a frame of it. False if none is near enough. */
  async function runTimers() {
    const next = () => Math.min(...Array.from(timers.values(), (timer) => timer.due));
    if (next() > HORIZON) return false;
    const end = next() + FRAME;
    leastDelay = NESTED;
    for (let due = next(); due < end && due <= HORIZON; due = next()) {
      clock = due;
      for (const [id, timer] of [...timers]) {
        if (timer.due > clock || !timers.has(id)) continue;
        if (timer.every) timer.due += timer.every;
        else timers.delete(id);
        try {
          timer.run();
        } catch (error) {
          reportError(error);
        }
        await nextTask();
      }
    }
    leastDelay = 0;
    return true;
  }

  /**
   * Copy a node as it is shown, with open shadow roots in place. Note what can be seen of it, and
   * its place: a checksum of the tags around it.
   */
  function copy(node, into, seen, isShown, place) {
    if (node.localName === "noscript") return;
    const twin = into.appendChild(into.ownerDocument.importNode(node, false));
    if (node.nodeType === Node.TEXT_NODE && isShown && node.data.trim()) {
      const kind = into.closest("a") ? "label" : into.closest("h1, h2, h3") ? "heading" : "line";
      seen.push([kind, node.data.trim().replace(/\s+/g, " "), place]);
    }
    if (node.nodeType !== Node.ELEMENT_NODE) return;
    for (const letter of `/${node.localName}`) place = (place * 31 + letter.charCodeAt(0)) | 0;
    isShown &&= node.checkVisibility() || getComputedStyle(node).display === "contents";
    if (isShown && node.matches("a[href], [src], canvas, input, select, textarea")) {
      const names = ["href", "src", "name"].map((name) => node.getAttribute(name));
      seen.push(["part", names.find(Boolean) ?? node.localName, place]);
      if (node.matches("[type=password], [type=email]")) seen.push(["part", "sign-in", place]);
    }
    const slotted = node.assignedNodes?.() ?? [];
    for (const child of slotted.length ? slotted : (node.shadowRoot ?? node).childNodes) {
      copy(child, twin, seen, isShown, place);
    }
  }

  /** If headings link to themselves as `#/page?id=name`, that parameter is the app's fragment. */
  function spellAnchors(root) {
    const parts = (a) => /^([^#]*(#!?\/[^?#]*))\?([^=&#]+)=([^&#]*)$/.exec(a.getAttribute("href"));
    const names = new Set();
    for (const link of root.querySelectorAll(":is(h1, h2, h3, h4, h5, h6)[id] a[href]")) {
      const [, , route, name, value] = parts(link) ?? [];
      const id = link.parentElement.closest("[id]").id;
      const isOwn = route && new URL(route, location.href).hash === location.hash.split("?")[0];
      if (isOwn && [id, encodeURIComponent(id)].includes(value)) names.add(name);
    }
    for (const link of names.size ? root.querySelectorAll("a[href]") : []) {
      const [, page, , name, value] = parts(link) ?? [];
      if (names.has(name)) link.setAttribute("href", `${page}#${value}`);
    }
  }

  function snapshot(mark) {
    if (departure && !departure.isLate) return JSON.stringify({ url: departure.url });
    const holder = document.implementation.createHTMLDocument().body;
    const seen = [];
    copy(document.documentElement, holder, seen, true, 0);
    const root = holder.firstElementChild;
    root.setAttribute(mark, "");
    spellAnchors(root);
    if (departure) {
      const refresh = root.appendChild(holder.ownerDocument.createElement("meta"));
      Object.assign(refresh, { httpEquiv: "refresh", content: `1; url=${departure.url}` });
    }
    const html = `<!doctype html>${root.outerHTML}`;
    return JSON.stringify({ url: location.href, html, seen });
  }

  /** Move the page on. Returns a snapshot once it has nothing left to do, or else null. */
  async function step(mark, isLast) {
    if (isLast || departure) return snapshot(mark);
    if (storing.size && patience-- > 0) {
      // On a busy machine it takes longer than `rest` waits.
      for (const chore of storing) chores.add(chore);
    } else if (document.readyState === "complete") {
      if (++steps > MOST_STEPS) return snapshot(mark);
      if (wantsFrame) {
        wantsFrame = false;
        await new Promise(realFrame);
      } else if (!(await runTimers())) {
        return snapshot(mark);
      }
    }
    await rest();
    return null;
  }

  Object.defineProperty(window, "linkgraph", { value: { rest, step, leave } });
})();
