package dev.berm.backend;

import dev.berm.core.plan.Plan;

/** Copies a plan's files to a {@link Remote}. The session fetches the changes when the run ends. */
public interface WorkspaceSender {
  /**
   * Sends what the plan's mounts show, as one tree. A hidden path is empty there, and has mode 0.
   * The session closes the remote, also if this fails.
   *
   * @param plan without the mounts that the remote supplies, such as its system
   * @return the root of the tree, relative to the folder in which {@link Remote#start} runs
   */
  String send(Remote remote, Plan plan);
}
