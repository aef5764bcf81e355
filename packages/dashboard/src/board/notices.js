// Runs in the queue board's page, which by itself shows old figures when it cannot read new ones.

// Another tab has signed out. The page is cleared first, because the server may be slow to answer.
new BroadcastChannel("hostwave.sign-out").addEventListener("message", () => {
  document.body.replaceChildren();
  location.replace("/sign-in");
});

const banner = document.createElement("p");
banner.setAttribute("role", "status");
banner.style.cssText =
  "position:fixed;inset:auto 0 0;z-index:1000;margin:0;padding:12px;background:#fff3cd;color:#3d2e00;text-align:center";

async function readNotice() {
  const signal = AbortSignal.timeout(4000);
  if (!(await fetch("/readyz", { signal })).ok)
    return { message: "Redis is not answering. What you see may be out of date." };
  const [, subject] = /^\/queues\/queue\/(.+)/.exec(location.pathname) ?? [];
  return subject ? (await fetch(`/queues/absence/${subject}`, { signal })).json() : {};
}

async function updateBanner() {
  const { message, link } = await readNotice().catch(() => ({
    message: "Connection lost. What you see may be out of date.",
  }));
  if (!message) banner.remove();
  else if (!banner.isConnected || !banner.textContent.startsWith(message)) {
    const anchor =
      link && Object.assign(document.createElement("a"), { href: link.href, textContent: link.text });
    if (anchor) anchor.style.cssText = "color:inherit;text-decoration:underline";
    banner.replaceChildren(`${message} `, anchor ?? "");
    document.body.append(banner);
  }
  setTimeout(updateBanner, 2000);
}

void updateBanner();
