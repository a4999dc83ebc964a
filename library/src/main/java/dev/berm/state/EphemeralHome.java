package dev.berm.state;

import dev.berm.core.os.FilePath;
import dev.berm.core.plan.Plan;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * What a hosted sandbox has in place of a project: a home that ends with it. By default it gets
 * nothing of the user who runs Berm, since it runs another person's code.
 *
 * @param bytes the most that the home may hold
 * @param saved what the backend may mount. The caller copies in whatever it has not mounted.
 */
public record EphemeralHome(OptionalLong bytes, List<LowerLayers> saved) {
  /**
   * Saved files to show beneath a tmpfs, as the lower layers of an overlay.
   *
   * @param folders the top layer first
   * @param room the size of the tmpfs, if it is not the plan's
   * @param mode that of the folder at the path
   * @param modified its time
   */
  public record LowerLayers(
      FilePath path, List<FilePath> folders, OptionalLong room, int mode, Instant modified) {}

  public static final String USER = Plan.EPHEMERAL_HOME.name();
  public static final FilePath HOME = Plan.EPHEMERAL_HOME;

  /** The program that reads and writes files inside, and the variable that says where it is. */
  public static final FilePath FILES = FilePath.of("/.berm/berm-files");

  public static final String FILES_VARIABLE = "BERM_FILES";

  /** It is never granted and does not exist. It only names these runs in the logs. */
  public static final FilePath PROJECT = FilePath.of("/.berm/hosted");

  public Project project(HostEnvironment host) {
    return new Project(
        PROJECT, Project.states(host), Optional.empty(), Optional.of(this), Optional.empty());
  }
}
