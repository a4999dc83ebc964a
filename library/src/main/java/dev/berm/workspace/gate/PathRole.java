package dev.berm.workspace.gate;

/** What a path is to the programs outside the sandbox, which decides how it may be changed. */
enum PathRole {
  ORDINARY,
  /** Hidden, or in the user's own protect. */
  REFUSED,
  /** Run or obeyed outside, so only trusted content lands. */
  HOST_RUN,
  /** Git's config, of which harmless keys land. */
  CONFIG,
  /** A file of git's that names a program or another folder only with some content. */
  INSTRUCTIONS,
  /** A .git that is no folder, or a file at a remote's path, which git reads in the same way. */
  POINTER,
  LOOSE_OBJECT,
  PACK_INDEX,
  /** Anything else of git's, which only must not be a symbolic link. */
  GIT_DATA;

  /** Whether the sandbox writes to a staged copy, and never to the file itself. */
  boolean isStaged() {
    return this != ORDINARY && this != LOOSE_OBJECT && this != GIT_DATA;
  }
}
