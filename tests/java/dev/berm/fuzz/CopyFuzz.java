package dev.berm.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.os.NoFollowDirs;
import dev.berm.workspace.remote.CopyChannel;
import dev.berm.workspace.remote.CopyEntry;
import dev.berm.workspace.remote.CopyEntry.Stamp;
import dev.berm.workspace.remote.CopyFolder;
import dev.berm.workspace.remote.CopyLayer;
import dev.berm.workspace.remote.CopyManifest;
import dev.berm.workspace.remote.Download;
import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeSet;

/** What a remote machine sends back of a copied workspace. See scripts/fuzz. */
public final class CopyFuzz {
  private static final FilePath PROJECT = FilePath.of("/p");
  private static final int ROOM = 1 << 20;

  private CopyFuzz() {}

  /** The first byte says whether this machine ignores case. */
  public static void fuzzerTestOneInput(byte[] input) throws IOException {
    if (input.length == 0) {
      return;
    }
    FilePath base = FilePath.of(Files.createTempDirectory("berm-fuzz").toRealPath());
    try {
      CopyLayer layer =
          new CopyLayer(PROJECT, base.child("lower"), base.resolve("layer/upper"), false);
      NoFollowFiles.makeFolders(layer.lower().child("d"));
      CopyChannel channel =
          new CopyChannel(
              new DataInputStream(new ByteArrayInputStream(input, 1, input.length)),
              new DataOutputStream(OutputStream.nullOutputStream()));
      try {
        new Download(channel, manifest(layer), _ -> input[0] == 'i', _ -> false, _ -> {}).run(ROOM);
      } catch (IOException e) {
        assertThat(e).as("no name makes a system call fail").isNotInstanceOf(Errno.class);
      }
      assertThat(NoFollowDirs.children(base)).isSubsetOf(layer.lower(), layer.upper().parent());
      assertThat(NoFollowDirs.children(layer.upper().parent())).isSubsetOf(layer.upper());
      assertThat(NoFollowDirs.children(layer.lower())).containsExactly(layer.lower().child("d"));
      assertThat(checkTree(layer.upper())).isLessThanOrEqualTo(ROOM);
      FilePath folder = layer.upper().child("d");
      assertThat(Stat.of(folder).filter(stat -> !stat.isFolder())).isEmpty();
      assertThat(NoFollowDirs.children(folder))
          .noneMatch(path ->
              input[0] == 'i' ? path.name().equalsIgnoreCase("h") : path.name().equals("h"));
    } finally {
      NoFollowDirs.removeTree(base);
    }
  }

  /** A project with a file, and a folder that holds a hidden file. */
  private static CopyManifest manifest(CopyLayer layer) {
    Stamp stamp = new Stamp(false, 1, 1);
    Stamp digest = new Stamp(true, 1, 1);
    CopyEntry file = new CopyEntry(CopyEntry.FILE | 0644, 0, 0, stamp, stamp);
    Map<FilePath, CopyFolder> folders = new LinkedHashMap<>();
    folders.put(PROJECT, CopyFolder.of(CopyEntry.FOLDER | 0755, digest, Map.of("f", file)));
    folders.put(
        PROJECT.child("d"), CopyFolder.of(CopyEntry.FOLDER | 0755, digest, Map.of("h", file)));
    return new CopyManifest(
        "run",
        folders,
        new TreeSet<>(List.of(PROJECT, FilePath.of("/p/d/h"))),
        Map.of(PROJECT, layer));
  }

  /** Returns the bytes in its files. */
  private static long checkTree(FilePath path) throws IOException {
    Optional<Stat> stat = Stat.of(path);
    if (stat.isEmpty()) {
      return 0;
    }
    assertThat(stat.get().mode() & 07000).isZero();
    assertThat(stat.get().kind()).isNotIn(Stat.Kind.PIPE, Stat.Kind.SOCKET);
    if (!stat.get().isFolder()) {
      return stat.get().size();
    }
    NoFollowDirs.restoreOwnerRights(path);
    long bytes = 0;
    for (FilePath child : NoFollowDirs.children(path)) {
      bytes += checkTree(child);
    }
    return bytes;
  }
}
