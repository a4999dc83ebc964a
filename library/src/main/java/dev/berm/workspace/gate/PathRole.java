package dev.berm.workspace.gate;

/** What a path is to the programs outside the sandbox, which decides how it may be changed. */
enum PathRole {
  ORDINARY,
  /** Hidden, or in the user's own protect. */
  REFUSED,
  /** Executed or read as settings outside, so only trusted content is written. */
  HOST_RUN,
  /** A git config, of which only harmless keys are written. */
  CONFIG,
  /** A git file that may name a program or another folder, depending on its content. */
  INSTRUCTIONS,
  /** A .git that is no folder, or a file at a remote's path, which git reads in the same way. */
  POINTER,
  LOOSE_OBJECT,
  PACK_INDEX,
  /** Any other git file. The only rule is that it must not become a symbolic link. */
  GIT_DATA;

  /** Whether the sandbox writes to a staged copy, and never to the file itself. */
  boolean isStaged() {
    return this != ORDINARY && this != LOOSE_OBJECT && this != GIT_DATA;
  }
}
