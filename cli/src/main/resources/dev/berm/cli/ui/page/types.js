// The shapes of the server's replies, for the type checker. No browser loads this file.

/**
 * @typedef {{id: string, project?: string, place: string, folder?: string,
 *   branch?: string, selector: string,
 *   command: string, started?: string, ended?: string, live: boolean, status?: number,
 *   signal?: number, stopped?: boolean, detached: boolean,
 *   limits?: string[], steps?: number, step?: string,
 *   changed?: string, held?: "held" | "undone"}} Run
 * @typedef {{question: number, host: string, port: number, connections: number,
 *   seconds_left: number}} Question
 * @typedef {{request: number, flag: string, value: string, reason: string}} GrantRequest
 * @typedef {{run: string, questions: Question[], requests: GrantRequest[],
 *   trouble?: string}} Waiting
 * @typedef {{scope: string, runs: Run[], more: boolean, waiting: Waiting[]}} Runs
 *
 * @typedef {{index: number, from: number, to: number, allowed: number, denied: number,
 *   other: number}} Bucket
 * @typedef {{start: number, width: number, buckets: Bucket[]}} Activity
 * @typedef {{read: number, size: number, kinds: string[], activity: Activity, hosts: number,
 *   sent: number, received: number, programs: number, refused: number,
 *   published: {port: number, outside: number}[]}} Overview
 * @typedef {{offset: number, text: string, word: string, words: string,
 *   fields: Record<string, unknown>}} Entry
 * @typedef {{target: string, verdict: string, reason: string, connections: number,
 *   refused: number, sent: number, received: number}} Host
 * @typedef {{id: number, pid: number, children: number, command?: string, folder?: string,
 *   time?: string, rule?: string, denied: Named}} Process
 * @typedef {{flag: string, value: string, allowed: boolean}} Grant
 * @typedef {{file: string, place: string, pattern: string, live: number}} LastingAnswer
 *
 * @typedef {Record<string, string | boolean | string[] | undefined>} Rule
 * @typedef {{project?: string, home?: string, walls?: string, landlock_abi?: number,
 *   files?: Rule[],
 *   variables?: Rule[], secrets?: Rule[], commands?: Rule[], limits?: Rule[], notes?: string[],
 *   network?: {mode: string, transparent: boolean, proxy?: string, rules: Rule[]}}} Plan
 *
 * @typedef {{type: string, mode: string, size?: number, target?: string}} Version
 * @typedef {{path: string, action: string, from?: string, before?: Version, after?: Version,
 *   protected?: boolean, conflict?: boolean, ignored?: boolean, git?: boolean,
 *   lines?: {added: number, removed: number}}} Change
 * @typedef {{folder: string, refs: {name: string, before?: string, after?: string}[],
 *   commits: {id: string, subject: string, author: string}[], complete: boolean}} GitWork
 * @typedef {{seen: string, rows: Change[], git: GitWork[], notes: string[]}} Changes
 * @typedef {{text: string, cut: boolean, outside?: Patch}} Patch
 *
 * @typedef {{total: number, first: {name: string, word: string, link?: boolean}[]}} Named
 * @typedef {{number: number, command: string, own: boolean, files: Named, commits: Named,
 *   refs: Named}} Step
 */

/**
 * @typedef {object} Replies
 * @property {Runs} runs
 * @property {Overview} overview
 * @property {{events: Entry[], reached: number, end: number}} events
 * @property {{hosts: Host[], cut: boolean}} hosts
 * @property {{processes: Process[], total: number, cut: boolean}} processes
 * @property {Plan} plan
 * @property {{sound: boolean, text: string}} verify
 * @property {Changes} changes
 * @property {Patch} patch
 * @property {{needed: number[], blocked: number[]}} effect
 * @property {Changes} diff
 * @property {Patch} excerpt
 * @property {{steps: Step[], total: number}} steps
 * @property {{seen: string, apply: boolean, plain: Named, changed: Named, unsaved: Named}} undoable
 * @property {{said: string[]}} undo
 * @property {{said: string[]}} apply
 * @property {{said: string[]}} discard
 * @property {{said: string}} answer
 * @property {{said: string}} grant
 * @property {{said: string}} refuse
 * @property {{said: string}} allow
 * @property {{said: string}} deny
 * @property {{grants: Grant[]}} grants
 * @property {{answers: LastingAnswer[], notes: string[]}} lasting
 * @property {{said: string}} forget
 * @property {{}} stop
 */

/**
 * The content of a tab. It is refreshed when it is shown, and while its run's log grows. One that
 * `follows` shows files, which change with no word in the log, so it is refreshed all the time.
 *
 * @typedef {{element: HTMLElement, follows?: boolean,
 *   refresh: (run: Run, overview: Overview) => Promise<void>}} Panel
 */

/**
 * What fills the page below the questions. `focus` moves the keyboard to a harmless place in it.
 *
 * @typedef {{element: HTMLElement, update: (reply: Runs) => void, focus: () => void,
 *   close?: () => void}} View
 * @typedef {{open: (run: Run, tab?: string) => void, wantMore: () => void}} Navigation
 */

export {};
