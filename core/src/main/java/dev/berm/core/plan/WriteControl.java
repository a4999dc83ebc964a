package dev.berm.core.plan;

/** How a backend keeps the sandbox from changing files that run outside it. */
public enum WriteControl {
  /** The write gate checks each change as it is made. */
  GATE,
  /** Every write grant is under an overlay, which is applied when the run ends. */
  OVERLAY,
  /** Fixed kernel rules make those files read-only. */
  RULES
}
