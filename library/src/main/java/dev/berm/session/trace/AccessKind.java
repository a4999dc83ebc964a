package dev.berm.session.trace;

/** What a system call wants of a path. */
enum AccessKind {
  /** Asks whether the path is there, as stat does. */
  LOOK("read", false, false),
  READ("read", false, false),
  EXECUTE("execute", false, false),
  /** Changes a file that has to exist. */
  CHANGE("write", false, false),
  /** Changes a file, or makes it. */
  WRITE("write", true, false),
  /** Makes a file where the name is free. */
  CREATE("write", true, true),
  /** Puts another file under the name. */
  REPLACE("write", true, true),
  MKDIR("mkdir", true, true),
  LINK("link", true, true),
  CHMOD("chmod", false, false),
  DELETE("delete", false, true),
  RENAME("rename", false, true);

  /** The word in the log. */
  final String action;

  final boolean creates;

  /** Whether it acts on the name in its folder, and so follows no link at the end. */
  final boolean changesFolder;

  AccessKind(String action, boolean creates, boolean changesFolder) {
    this.action = action;
    this.creates = creates;
    this.changesFolder = changesFolder;
  }

  boolean writes() {
    return this != LOOK && this != READ && this != EXECUTE;
  }

  boolean needsFreeName() {
    return this == CREATE || this == MKDIR || this == LINK;
  }
}
