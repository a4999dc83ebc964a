package dev.berm.workspace.overlay;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.berm.core.os.NoFollowFiles;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.eclipse.jgit.diff.RawText;
import org.eclipse.jgit.diff.RawTextComparator;
import org.eclipse.jgit.merge.MergeAlgorithm;
import org.eclipse.jgit.merge.MergeChunk;
import org.eclipse.jgit.merge.MergeResult;

/** Merges the host's and a run's edits to one text file, where they do not overlap. */
public final class TextMerge {
  private TextMerge() {}

  /** Takes the base, then the two sides. */
  public static Optional<byte[]> merge(List<FileVersion> versions) throws IOException {
    List<byte[]> texts = new ArrayList<>();
    for (FileVersion version : versions) {
      if (!version.isFile() || version.size() > 2 * OverlayNormalizer.MAX_BASE) {
        return Optional.empty();
      }
      texts.add(
          NoFollowFiles.read(version.content(), 2 * OverlayNormalizer.MAX_BASE)
              .orElse(new byte[1]));
    }
    // JGit would take an emptied file for a deleted one.
    if (texts.stream().anyMatch(text -> new String(text, ISO_8859_1).contains("\0"))
        || texts.get(1).length == 0
        || texts.get(2).length == 0) {
      return Optional.empty();
    }
    List<RawText> sides = texts.stream().map(RawText::new).toList();
    MergeResult<RawText> result =
        new MergeAlgorithm()
            .merge(RawTextComparator.DEFAULT, sides.get(0), sides.get(1), sides.get(2));
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    for (MergeChunk chunk : result) {
      RawText side = sides.get(chunk.getSequenceIndex());
      for (int line = chunk.getBegin(); line < chunk.getEnd(); line++) {
        ByteBuffer bytes = side.getRawString(line);
        out.write(texts.get(chunk.getSequenceIndex()), bytes.position(), bytes.remaining());
        if (line < side.size() - 1 || !side.isMissingNewlineAtEnd()) {
          out.write('\n');
        }
      }
    }
    return result.containsConflicts() ? Optional.empty() : Optional.of(out.toByteArray());
  }
}
