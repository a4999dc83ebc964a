package dev.berm.session;

import dev.berm.BermException;
import dev.berm.os.Diagnostics;
import dev.berm.policy.agent.AgentFolder;
import dev.berm.policy.secret.SecretStore;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/** The agents' private folders during one run: filled before it, and copied back after it. */
final class AgentSession {
  private static final long LOGIN_SYNC_NANOS = 2_000_000_000L;

  private final List<AgentFolder> folders;
  private final SecretStore secrets;
  private volatile boolean stopped;

  private interface FolderStep {
    void apply(AgentFolder folder) throws IOException;
  }

  private AgentSession(List<AgentFolder> folders, SecretStore secrets) {
    this.folders = folders;
    this.secrets = secrets;
  }

  /** Copies in each agent's login and settings, with placeholders for their secrets. */
  static AgentSession prepare(
      ResolvedPolicy resolved, WorkspaceSession workspace, SecretStore secrets) {
    AgentSession agents = new AgentSession(resolved.agentFolders(), secrets);
    agents.forEach(AgentFolder::migrate);
    workspace.overlayHome(agents.folders);
    agents.forEach(folder -> folder.prepare(secrets::replaceWithPlaceholders));
    return agents;
  }

  private void forEach(FolderStep step) {
    for (AgentFolder folder : folders) {
      try {
        step.apply(folder);
      } catch (IOException e) {
        throw new BermException(
            "copy the login and settings of " + folder.agent().name(),
            e,
            "check the permissions in " + folder.mount().path());
      }
    }
  }

  void startLoginSync() {
    folders.forEach(folder -> Thread.ofPlatform().daemon().start(() -> syncLogin(folder)));
  }

  private void syncLogin(AgentFolder folder) {
    try {
      LockSupport.parkNanos(LOGIN_SYNC_NANOS);
      while (!stopped) {
        folder.syncLogin();
        LockSupport.parkNanos(LOGIN_SYNC_NANOS);
      }
    } catch (IOException | BermException _) {
      // finish() tries once more, and reports the failure.
    }
  }

  void stopLoginSync() {
    stopped = true;
  }

  void finish(Diagnostics diagnostics) {
    try {
      forEach(AgentFolder::syncLogin);
    } catch (BermException e) {
      diagnostics.report(String.valueOf(e.getMessage()));
    }
    syncHistory(folders, secrets, diagnostics);
  }

  /** Before a run, this also saves what a killed one has left. */
  static void syncHistory(List<AgentFolder> folders, SecretStore secrets, Diagnostics diagnostics) {
    for (AgentFolder folder : folders) {
      try {
        folder.syncHistory(secrets::replaceWithPlaceholders);
      } catch (IOException e) {
        diagnostics.report(
            "cannot copy the conversations and memory of %s: %s; the next run tries again"
                .formatted(folder.mount().path(), BermException.reason(e)));
      }
    }
  }
}
