// The user's plugins. We note their hooks, and keep their monitors from starting, since print mode starts none.
let hooks = []; // each with its plugin's `root`

export const pluginHooksAt = (event) => hooks.filter((hook) => hook.event === event);

export function admit(e, next) {
  if (!e.provides) return next(e);
  const others = hooks.filter((hook) => hook.root !== e.root); // a plugin can be loaded again
  hooks = [...others, ...e.provides.hooks.map((hook) => ({ ...hook, root: e.root }))];
  return next(e.provides.monitors.length > 0 ? { ...e, provides: { ...e.provides, monitors: [] } } : e);
}
