package dev.berm.policy.agent;

import static dev.berm.policy.agent.AgentLayout.modified;
import static dev.berm.policy.agent.AgentLayout.read;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.os.NoFollowDirs;
import dev.berm.os.Sha256;
import dev.berm.state.Json;
import dev.berm.state.StateFile;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/**
 * The overlay's upper layer over an agent's folder in a reviewed run. The login and the
 * conversations are moved to the shared folder even if the run's other changes are discarded.
 */
public record AgentLayer(AgentLayout agent, FilePath shared, FilePath upper) {
  private static final String DIGEST = "digest";

  /** Stores the digest of the login when both folders last had the same one. */
  private FilePath syncRecord() {
    return upper.parent().child("login.json");
  }

  /** Copies the run's login to the shared folder if the run changed it. Returns the run's login. */
  byte[] copyLoginToShared(String name) throws IOException {
    byte[] own = read(upper.child(name));
    Object synced = StateFile.read(syncRecord()).get(DIGEST);
    if (synced == null || synced.equals(Sha256.hex(own))) {
      return own;
    }
    FilePath to = shared.child(name);
    boolean sharedIsNewer =
        !synced.equals(Sha256.hex(read(to))) && modified(to) > modified(upper.child(name));
    if (!sharedIsNewer) {
      if (own.length == 0) {
        NoFollowDirs.removeTree(to);
      } else {
        NoFollowFiles.replace(to, own);
      }
      recordSynced(own);
    }
    return own;
  }

  /**
   * Copies the shared folder's login to the layer. Overlayfs keeps showing a lower file that was
   * replaced, so the layer has its own copy from the start, and that is rewritten in place.
   */
  void copyLoginToLayer(String name, byte[] own) throws IOException {
    byte[] login = read(shared.child(name));
    FilePath file = upper.child(name);
    if (!Arrays.equals(login, own) && Stat.is(file, Stat.Kind.FILE)) {
      try (FileChannel out = FileChannel.open(file.nio(), READ, WRITE, NOFOLLOW_LINKS)) {
        out.write(ByteBuffer.wrap(login));
        out.truncate(login.length);
      }
    } else if (!Arrays.equals(login, own)) {
      NoFollowFiles.replace(file, login);
    }
    recordSynced(login);
  }

  private void recordSynced(byte[] login) {
    String digest = Sha256.hex(login);
    if (!digest.equals(StateFile.read(syncRecord()).get(DIGEST))) {
      StateFile.write(syncRecord(), Json.object(DIGEST, digest));
    }
  }

  /** The paths of the transcripts that the run has written. */
  public List<String> transcripts() {
    return agent.transcriptsIn(upper);
  }

  /** Moves the login and the conversations to the shared folder, once nothing runs inside. */
  public void release() throws IOException {
    NoFollowDirs.restoreOwnerRights(upper);
    if (agent.login().isPresent()) {
      copyLoginToShared(agent.login().get());
      NoFollowDirs.remove(syncRecord());
      NoFollowDirs.removeTree(upper.child(agent.login().get()));
    }
    if (agent.isClaude()) {
      FilePath state = shared.child(ClaudeState.FILE_NAME);
      Optional<byte[]> merged =
          ClaudeState.withLogin(read(upper.child(ClaudeState.FILE_NAME)), read(state));
      if (merged.isPresent()) {
        NoFollowFiles.replace(state, merged.get());
      }
    }
    List<String> paths = new ArrayList<>(ResumeSyntax.files(upper, agent.resuming().companions()));
    paths.addAll(transcripts());
    for (String path : paths) {
      moveToShared(upper.resolve(path), shared.resolve(path));
    }
  }

  private void moveToShared(FilePath from, FilePath to) throws IOException {
    for (FilePath folder = from.parent(); !folder.equals(upper); folder = folder.parent()) {
      NoFollowDirs.restoreOwnerRights(folder);
      if (NoFollowDirs.isOpaque(folder)) {
        NoFollowDirs.setOpaque(folder, false); // a run that continues must see the file beneath
      }
    }
    if (Stat.exists(from)) {
      NoFollowFiles.makeFolders(to.parent());
      NoFollowDirs.replace(from, to);
    }
  }
}
