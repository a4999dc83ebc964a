package dev.berm.core.plan;

/** How a backend keeps the sandbox's own content out of the files that run outside it. */
public enum WriteControl {
  /** The write gate judges each change when it is made. */
  GATE,
  /** Every writable grant is under a layer, which is applied when the run ends. */
  LAYER,
  /** Fixed rules make those files read-only, and nothing is judged. */
  RULES
}
