package dev.berm.network.git;

import dev.berm.BermException;
import dev.berm.core.gateway.Connection;
import dev.berm.core.gateway.Gateway;
import dev.berm.core.gateway.Listener;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.FileRules;
import dev.berm.core.rules.NetworkMode;
import dev.berm.core.rules.NetworkRules;
import dev.berm.core.rules.RuleDecision;
import dev.berm.core.rules.RuleSource;
import dev.berm.git.format.GitObjects;
import dev.berm.git.format.RemoteUrl;
import dev.berm.git.provenance.HostGit;
import dev.berm.git.provenance.OwnRemotes;
import dev.berm.network.GrantContext;
import dev.berm.network.NetworkAudit;
import dev.berm.os.Ellipsis;
import dev.berm.policy.PushRules;
import dev.berm.policy.plan.SshConfig;
import dev.berm.state.HostEnvironment;
import java.io.IOException;
import java.net.ProtocolException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/**
 * Serves the remote helper through which git inside reaches the user's own remotes. The helper only
 * copies bytes; see native/request/request.c. What it sends chooses among those remotes, and never
 * becomes an address.
 */
public final class GitService implements Listener.Handler, AutoCloseable {
  /** Each has up to four processes outside the sandbox's limits. */
  private static final int MAX_CLIENTS = 16;

  private final PushRules rules;
  private final OwnRemotes remotes;
  private final GrantContext context;
  private final Supplier<NetworkRules> network;
  private final NetworkAudit audit;
  private final HostGit git;
  private final Semaphore slots = new Semaphore(MAX_CLIENTS);
  private final Object packLock = new Object();
  private final Map<RemoteUrl, TemporaryRepository> mirrors = new HashMap<>();
  private final List<FileRules> everyRules = new CopyOnWriteArrayList<>();
  private volatile boolean stopped;

  public GitService(
      PushRules rules, GrantContext context, Supplier<NetworkRules> network, NetworkAudit audit) {
    this.rules = rules;
    this.remotes = rules.remotes();
    this.context = context;
    this.network = network;
    this.audit = audit;
    everyRules.add(context.files().get());
    this.git = HostGit.ofRun(context.host(), context.project(), this::wasEverWritable);
  }

  /** Call this with each new version of the file rules. */
  public void noteRules(FileRules files) {
    everyRules.add(files);
  }

  /** A program that the sandbox has left in a folder outlasts the grant of that folder. */
  private boolean wasEverWritable(FilePath path) {
    return context.files().get().isInWritableGrant(path)
        || everyRules.stream().anyMatch(files -> files.isInWritableGrant(path));
  }

  @Override
  public void serve(Gateway gateway, Connection connection, Endpoint proxy) throws IOException {
    GitClient client = new GitClient(connection.client(), () -> stopped);
    String name = Ellipsis.truncate(client.input.readLine().orElse(""), 1000);
    String address = client.input.readLine().orElse("");
    if (!client.input.readLine().orElse("").equals("capabilities")) {
      return;
    }
    client.write(OsText.encode("connect\n\n"));
    String command = client.input.readLine().orElse("");
    if (command.isEmpty()) {
      return;
    }
    client.write(OsText.encode("\n"));
    boolean pushes = command.equals("connect git-receive-pack");
    Optional<RemoteUrl> url = remotes.find(name, address, pushes);
    RemoteLog log = new RemoteLog(audit, pushes ? "push" : "fetch", name, url);
    Optional<RuleSource> denial;
    if (!pushes && !command.equals("connect git-upload-pack")) {
      denial = Optional.of(RuleSource.mandatory("a remote serves only fetches and pushes"));
    } else if (url.isEmpty()) {
      denial =
          Optional.of(
              RuleSource.mandatory("this is no https or ssh address that the user set for it"));
    } else {
      denial = denial(url.get());
    }
    if (denial.isPresent()) {
      refuse(client, log, denial.get());
    } else if (slots.tryAcquire()) {
      try {
        serve(client, url.orElseThrow(), pushes, log);
      } finally {
        slots.release();
      }
    } else {
      refuse(client, log, RuleSource.mandatory("at most 16 fetches and pushes may run at once"));
    }
    client.finish();
  }

  private void serve(GitClient client, RemoteUrl url, boolean pushes, RemoteLog log)
      throws IOException {
    try (TemporaryRepository repository = newRepository(url)) {
      if (pushes) {
        Quarantine quarantine = new Quarantine(client, repository, url, readableObjects());
        new PushReceiver(client, quarantine, rules, log).serve(repository.format, packLock);
        return;
      }
      log.decision(RuleDecision.allow(rules.rule()));
      FetchRelay relay = new FetchRelay(client, repository, url);
      if (url.isSsh()) {
        relay.overSsh(sshCommand());
      } else if (!relay.overHttp()) {
        relay.throughMirror(mirrorOf(url));
      }
    } catch (ProtocolException e) {
      refuse(client, log, RuleSource.mandatory("the request is malformed: " + e.getMessage()));
    } catch (IOException e) {
      log.failure(BermException.reason(e));
      client.fail("cannot reach the remote " + log.remote() + ": " + BermException.reason(e));
    }
  }

  private static void refuse(GitClient client, RemoteLog log, RuleSource rule) throws IOException {
    log.decision(RuleDecision.deny(rule));
    client.fail("refused git " + log.action() + " " + log.remote() + ": " + rule.text());
  }

  /** The host need not be allowed, but network.deny and the mode "none" beat every grant. */
  private Optional<RuleSource> denial(RemoteUrl url) {
    NetworkRules now = network.get();
    if (now.configured().mode().item() == NetworkMode.NONE) {
      return Optional.of(now.configured().mode().rule());
    }
    List<String> servers = new ArrayList<>(List.of(url.host() + ":" + url.portNumber()));
    if (url.isSsh()) {
      SshConfig.Route route =
          new SshConfig(context.host(), context.files().get())
              .route(url.port().isEmpty() ? url.host() : url.host() + ":" + url.port());
      servers.add(route.host() + ":" + route.port());
    }
    return servers.stream().flatMap(server -> denial(now, server).stream()).findFirst();
  }

  private static Optional<RuleSource> denial(NetworkRules now, String server) {
    try {
      return now.denial(Endpoint.written(server));
    } catch (IllegalArgumentException e) {
      return Optional.empty(); // an alias that no rule could name
    }
  }

  /** Git outside must not send the remote an object that the sandbox could not read. */
  private List<FilePath> readableObjects() {
    List<FilePath> folders =
        GitObjects.withAlternates(remotes.repository().commonFolder().child("objects"));
    FileRules files = context.files().get();
    return folders.stream().allMatch(folder -> files.mayRead(folder).allowed())
        ? folders
        : List.of();
  }

  /** In git's own order. */
  private String sshCommand() {
    HostEnvironment host = context.host();
    return host.variable("GIT_SSH_COMMAND")
        .or(() -> remotes.values("core.sshcommand").reversed().stream().findFirst())
        .or(() -> host.variable("GIT_SSH").map(TerminalEscaper::shellWord))
        .orElse("ssh");
  }

  private TemporaryRepository newRepository(RemoteUrl url) throws IOException {
    return new TemporaryRepository(git, context.project(), remotes, url);
  }

  private synchronized TemporaryRepository mirrorOf(RemoteUrl url) throws IOException {
    TemporaryRepository mirror = mirrors.get(url);
    if (mirror == null) {
      mirror = newRepository(url);
      mirrors.put(url, mirror);
    }
    return mirror;
  }

  /** Waits briefly for the handlers to kill their processes, which would outlive the JVM. */
  @Override
  public void close() {
    stopped = true;
    try {
      boolean _ = slots.tryAcquire(MAX_CLIENTS, 2, TimeUnit.SECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    synchronized (this) {
      mirrors.values().forEach(TemporaryRepository::close);
    }
  }
}
