package dev.berm.workspace.diff;

import dev.berm.git.format.ObjectFormat;
import dev.berm.workspace.overlay.FileVersion;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import java.util.zip.Deflater;
import java.util.zip.DeflaterOutputStream;
import org.eclipse.jgit.util.io.BinaryHunkOutputStream;

/** Streams a file's new content in git's binary form, which names both sides by their hashes. */
record BinaryPatch(ObjectFormat format) {

  String indexLine(FilePair pair) {
    return Stream.of(pair.before(), pair.after())
        .parallel()
        .map(this::id)
        .collect(Collectors.joining("..", "index ", ""));
  }

  private String id(Optional<FileVersion> version) {
    if (version.isEmpty()) {
      return format.zeroId();
    }
    MessageDigest digest = format.startObject("blob", version.get().size());
    try {
      DiffContent.copy(version.get(), digest::update);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return HexFormat.of().formatHex(digest.digest());
  }

  void write(FilePair pair, DiffOutput output) throws IOException {
    output.exactLine("GIT binary patch");
    output.exactLine("literal " + DiffContent.size(pair.after()));

    try (Deflater deflater = new Deflater(Deflater.BEST_SPEED)) {
      // It is closed only on success, so that git rejects a hunk that was cut short.
      OutputStream out =
          new DeflaterOutputStream(new BinaryHunkOutputStream(output.exact), deflater, 1 << 14);
      if (pair.after().isPresent()) {
        DiffContent.copy(pair.after().get(), out::write);
      }
      out.close();
    }
    output.exactLine("");
  }
}
