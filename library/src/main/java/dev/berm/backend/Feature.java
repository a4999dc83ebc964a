package dev.berm.backend;

import java.util.Locale;

/** What a backend may enforce, leave a gap in, or refuse. */
public enum Feature {
  FILES("Other files are out of reach"),
  PATHS("The project is at its own path"),
  HIDE("Hidden files in the project"),
  LATE_HIDE("Hidden files that you save during a run"),
  PROTECT("Protected files in the project"),
  SHARING("Changes land at once, on git's own locks"),
  JOURNAL("Diff and undo of every run"),
  STEPS("Steps"),
  METADATA("Modes of other files"),
  PROCESSES("Host processes"),
  SOCKETS("Host sockets"),
  PRIVILEGES("No privileges"),
  HOSTS("Host allowlist"),
  TRANSPARENCY("Any client reaches allowed hosts"),
  SECRETS("Secrets and request rules"),
  HOST_PORTS("Host ports"),
  PUBLISH("Published ports"),
  UNIX_SOCKETS("Granted Unix sockets"),
  SSH_AGENT("ssh-agent and gpg-agent"),
  MEMORY("Memory limit"),
  PIDS("Process limit"),
  CPUS("CPU limit"),
  IO("Disk speed limit"),
  TIMEOUT("Time limit"),
  TERMINAL("A terminal of its own"),
  LIVE("Live sandboxes"),
  SEPARATION("Commands cannot trace each other"),
  REVIEW("Review"),
  TRACE("Tracing and denied commands"),
  CONTAINERS("Containers inside"),
  CLEANUP("Nothing outlives Berm");

  private final String title;

  Feature(String title) {
    this.title = title;
  }

  /** For tables. */
  public String title() {
    return title;
  }

  /** For JSON. */
  public String word() {
    return name().toLowerCase(Locale.ROOT);
  }
}
