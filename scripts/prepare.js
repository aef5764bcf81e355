// npm runs this before it packs, after it installs in a clone, and when it installs from a git URL.
import { removeLinkToClone, restoreDependencies } from "./setup/global-git-install.js";
import { isInstalling } from "./setup/npm-packages.js";

if (!isInstalling) {
  const installation = removeLinkToClone();
  await import("./build.js");
  if (installation) restoreDependencies(installation);
}
