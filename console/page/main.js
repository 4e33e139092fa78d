// Starts the console: the login, the bar, the alerts, and whichever view the address names.

/** @import { View } from './parts.js' */
/** @import { Problem } from './problems.js' */

import { client, explain, isShutOut, logOut, resume } from './client.js';
import { h, onClick, patch } from './dom.js';
import { loginForm } from './login.js';
import { mqsc } from './mqsc.js';
import { overview } from './overview.js';
import { empty, pill } from './parts.js';
import { problems } from './problems.js';
import { queue } from './queue.js';
import { queues } from './queues.js';
import { timeline } from './timeline.js';
import { topics } from './topics.js';
import { group, news, watch } from './watch.js';

/** @type {Map<string, (argument: string) => View>} */
const VIEWS = new Map(Object.entries({ overview, queues, queue, topics, mqsc, timeline }));
const TABS = { overview: 'Overview', queues: 'Queues', topics: 'Topics', mqsc: 'MQSC', timeline: 'Timeline' };
const MOST_ALERTS = 5;
const RETRY_MS = 1000;

const bar = /** @type {HTMLElement} */ (document.getElementById('bar'));
const main = /** @type {HTMLElement} */ (document.getElementById('view'));
const alerts = h('div.alerts');
let tab = 'overview';
/** @type {?View} */
let view = null;

function open() {
  const [name, argument = ''] = location.hash.slice(1).split('/');
  tab = name === 'queue' ? 'queues' : VIEWS.has(name) ? name : 'overview';
  view = (VIEWS.get(name) ?? overview)(argument);
  main.replaceChildren(alerts, view.root);
  draw();
}

function draw() {
  if (!view) return;
  const found = problems();
  document.title = `${found.length > 0 ? `⚠ ${found[0].title} · ` : ''}${group.pulse?.group ?? ''} · OpenQSG`;
  // A tab in the background needs only its title.
  if (document.hidden) return;
  drawBar(found);
  const alert = (/** @type {Problem} */ { tone, title, detail }) => {
    return h(`div.alert.${tone}`, {}, h('b', { role: tone === 'bad' && 'alert' }, title), h('span', {}, detail));
  };
  const others = found.length > MOST_ALERTS && h('p.muted', {}, `And ${found.length - MOST_ALERTS} more.`);
  patch(alerts, found.slice(0, MOST_ALERTS).map(alert), others);
  main.classList.toggle('stale', group.isCutOff);
  view.draw();
}

/** @param {Problem[]} found */
function drawBar(found) {
  const links = Object.entries(TABS).map(([name, label]) => {
    return h('a', { href: `#${name}`, 'aria-current': name === tab && 'page' }, label);
  });
  // The bar stays in sight when the alerts have been scrolled away.
  const others = found.length > 1 ? `, and ${found.length - 1} more` : '';
  const health = found.length > 0 ? pill(found[0].tone, found[0].title + others) : pill('ok', 'All is well');
  patch(bar,
    h('a.brand', { href: '#overview' }, h('img', { src: 'icon.svg', alt: '' }), group.pulse?.group ?? 'OpenQSG'),
    h('nav', {}, links),
    h('div.tools', {},
      group.pulse && [health, h('span.muted.via', {}, `through ${group.pulse.member}`)],
      h('button', { 'data-theme': true }, isDark() ? 'Light' : 'Dark'),
      client.user && h('button', { 'data-logout': true }, `Log out ${client.user}`)));
}

function isDark() {
  const chosen = document.documentElement.style.colorScheme;
  return chosen ? chosen === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
}

/** @param {string} why */
function showLogin(why) {
  if (main.querySelector('.login')) return;
  view = null;
  removeEventListener('hashchange', open);
  bar.replaceChildren();
  main.replaceChildren(loginForm(why));
}

async function start() {
  try {
    await resume();
  } catch (error) {
    if (isShutOut(error)) return showLogin(error.status === 403 ? error.message : '');
    patch(main, empty(`${explain(error)} The page keeps trying.`));
    setTimeout(start, RETRY_MS);
    return;
  }
  addEventListener('hashchange', open);
  open();
  watch();
}

document.documentElement.style.colorScheme = localStorage.getItem('theme') ?? '';
onClick(bar, 'theme', () => {
  const theme = isDark() ? 'light' : 'dark';
  document.documentElement.style.colorScheme = theme;
  localStorage.setItem('theme', theme);
  draw();
});
onClick(bar, 'logout', () => logOut().finally(() => location.reload()));
news.addEventListener('change', draw);
news.addEventListener('logout', () => showLogin('The login has ended.'));
addEventListener('resize', draw);
document.addEventListener('visibilitychange', draw);
start();
