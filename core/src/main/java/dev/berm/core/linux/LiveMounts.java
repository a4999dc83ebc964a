package dev.berm.core.linux;

import dev.berm.core.os.FilePath;
import java.io.IOException;

/** Changes the mounts of a running sandbox, following no link. Any thread may call these. */
public interface LiveMounts {
  /**
   * Covers a file or folder, unless it is masked already. A blank mask is an empty file; the other
   * kind cannot be opened.
   */
  void mask(FilePath path, boolean blank) throws IOException;

  /** Masks a file with a readable one of this size, which holds only newlines and NULs. */
  void maskWithFiller(FilePath path, long size, boolean executable) throws IOException;

  /** Makes a file or folder read-only, unless it is so already. The masks in it stay. */
  void protect(FilePath path) throws IOException;

  /** Mounts a file on a file, or a folder on a folder. */
  void bind(FilePath hostSource, FilePath path, boolean writable) throws IOException;

  /** Removes the topmost mount at a path. It fails with EINVAL if there is none. */
  void unmount(FilePath path) throws IOException;

  /** Adds text to one of the plan's generated files. */
  void append(FilePath generated, String text) throws IOException;
}
