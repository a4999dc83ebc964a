package dev.berm.policy.setup;

import dev.berm.core.os.FilePath;

/**
 * Something in a file or folder of an agent's set-up that takes more than mounting that folder.
 *
 * @param source the real path of the file or link
 * @param value as it is written there, with "~" and variables unexpanded
 */
public record SetupFinding(Kind kind, FilePath source, String value) {
  /** No path has a NUL, which ends a word in a saved scan. */
  public SetupFinding {
    value = value.indexOf('\0') < 0 ? value : "";
  }

  /** What the source is, or else what the value names. */
  public enum Kind {
    /** The source is a symbolic link. */
    LINK,
    /** The source has the name of a file of secrets. */
    SECRET,
    /** The source holds keys among other things. */
    KEYS,
    /** The source marks its folder as somebody else's work. */
    FOREIGN,
    /** An "@path" in Markdown. */
    IMPORT,
    /** A word of a command, which may be a script. */
    WORD,
    /** A file that a script may load. */
    NEIGHBOR,
    /** The folder in which a server runs. */
    PACKAGE,
    /** A plugin, or a folder with a list of them. */
    PLUGINS,
    /** A plugin in such a list. */
    MEMBER,
    /** A further file of hooks or servers. */
    MANIFEST,
    /** A file or folder that the agent itself reads. */
    FILE,
    /** A path that is never granted. */
    OUTSIDE,
    /** A server's host and port. */
    ADDRESS,
    /** A variable's name. */
    VARIABLE,
    /** The program of a command. */
    PROGRAM
  }
}
