package dev.berm.core.plan;

/** How a backend keeps the sandbox from changing files that run outside it. */
public enum WriteControl {
  /** The write gate checks each change as it is made. */
  GATE,
  /** An overlay covers whole grants until the end, since a protected file can appear anywhere. */
  OVERLAY,
  /** Fixed kernel rules make those files read-only. */
  RULES
}
