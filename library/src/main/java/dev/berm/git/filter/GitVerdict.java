package dev.berm.git.filter;

/** On what terms a file that a sandbox wrote in a git folder may reach the user's git. */
public enum GitVerdict {
  /** As it is. */
  DATA,
  /** As it is, once its id is recorded as a sandbox's. */
  LOOSE_OBJECT,
  /** As it is, once the ids that it lists are recorded as a sandbox's. */
  PACK_INDEX,
  /** Key by key, through {@link ConfigFilter}. */
  CONFIG,
  /** If {@link GitPath#isHarmless} accepts its content, and otherwise with consent. */
  BY_CONTENT,
  /** Only with the user's consent. */
  CONSENT
}
