package dev.berm.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.BermException;
import dev.berm.api.Policy;
import dev.berm.api.Sandbox;
import dev.berm.backend.engine.ContainerEngine;
import dev.berm.backend.system.SystemBackend;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.os.NoFollowDirs;
import dev.berm.session.Backends;
import dev.berm.state.HostEnvironment;
import java.io.IOException;
import java.util.List;

/**
 * Runs Berm in a throwaway home, so that the JVM records the classes for its start-up cache. If a
 * step fails, say because this machine cannot make a sandbox yet, starts are only slower.
 *
 * <p>The cache has two parts. The first is an AOT cache, whose lambdas are already linked. The JVM
 * loads every class of it at each start, for about 7 microseconds each, so it holds only the plain
 * and the everyday start. The second is a dynamic CDS archive, whose classes are loaded on first
 * use. Against one cache with every class, this saves a plain start 50 ms and 28 MiB.
 */
public final class AotTraining {
  private static final String IN_REPOSITORY = "run --project ../repository --timeout 20s ";
  private static final String COMMIT =
      "-- git -c user.name=a -c user.email=a commit -q --allow-empty -m a";

  private AotTraining() {}

  /**
   * Takes "home", "first" and "second", in that order and each in a new JVM. The current folder
   * must be an empty one, in a home that holds nothing else.
   */
  public static void main(String[] args) throws IOException {
    HostEnvironment host = HostEnvironment.current();
    switch (args[0]) {
      case "home" -> prepareHome(host);
      case "first" -> startAsEveryDay(host);
      case "server" -> TlsTraining.serve(host);
      default -> doTheRest(host);
    }
    // The JVM writes the cache now. System.exit would first load the logging classes into it.
    Runtime.getRuntime().halt(0);
  }

  /** Fills Berm's own caches, so that the parsers behind them stay out of the first part. */
  private static void prepareHome(HostEnvironment host) throws IOException {
    fillProject(host.folder(), host.home());
    fillSetup(host.folder(), host.home());
    // Most users have tools of their own. The installer has put this bin folder on PATH.
    write(host.home().resolve("tool/bin/a"), "");
    write(host.home().resolve("other-tool"), "");
    NoFollowDirs.makeLink(host.home().resolve("tool/bin/c"), "../../other-tool");
    write(host.home().resolve("plain/file"), "");
    write(host.home().resolve("repository/file"), "");
    for (String command : List.of("-- git init -q", "-- git add file", COMMIT)) {
      launch(IN_REPOSITORY + command);
    }
    launch("init");
    for (int time = 0; time < 2; time++) {
      launch("run --profile claude -- true");
      launch("run --profile codex -- true");
    }
  }

  /** The first lambda that is not linked here costs a start some milliseconds. */
  private static void startAsEveryDay(HostEnvironment host) throws IOException {
    Main.begin();
    launch("run --project ../plain --backend landlock -- true");
    launch("run --project ../repository --allow-host berm.invalid -- true");
    launch(IN_REPOSITORY + "-- cp .git/HEAD file");
    // An agent's run with a network may load Netty. A plan and a run without cover the rest of it.
    launch("plan --profile claude");
    launch("run --profile claude --network none -- true");
    launch("run --profile codex --network none -- true");

    NoFollowDirs.remove(host.home().resolve(".claude/.credentials.json"));
    try (Fd terminal = NoFollowFiles.open(ResolvedPath.real(FilePath.of("/dev/ptmx")))) {
      Fd.standard(0).redirect(terminal);
    } catch (Errno e) {
      System.err.println(e.getMessage());
    }
    launch("run --profile claude --network none --timeout 20s -- true");
  }

  private static void doTheRest(HostEnvironment host) throws IOException {
    launch(
        "run --profile claude --hide *.pem --pids 99 --timeout 20s -- getent hosts unlisted.invalid");
    launch("run --backend landlock -- getent hosts unlisted.invalid");
    launch("run --backend gvisor --timeout 20s -- true");
    // This ssh runs its last argument here. The installer has put its folder on PATH.
    FilePath ssh = host.home().resolve("programs/ssh");
    write(ssh, "#!/bin/sh\nfor last; do :; done\nexec sh -c \"$last\"\n");
    NoFollowDirs.setMode(ssh, 0700);
    launch(IN_REPOSITORY + "--backend ssh --target berm.invalid -- cp file fetched");

    ContainerEngine.preload();
    SystemBackend.preload();
    List.of("nspawn", "lxc").forEach(Backends::named);
    TlsTraining.run(host);
    launch("run --review --trace --timeout 20s -- touch new");
    List.of("diff", "apply", "why read .env", "runs", "log", "--help").forEach(AotTraining::launch);
    launch("run --timeout 20s -- rm new");
    List.of("diff --stat", "undo").forEach(AotTraining::launch);
    grantLive(host);
    launch(IN_REPOSITORY + COMMIT);
    launch(IN_REPOSITORY + "--worktree a " + COMMIT);
  }

  private static void grantLive(HostEnvironment host) throws IOException {
    write(host.home().resolve("other/.env"), "");
    try (Sandbox _ = Sandbox.open(Policy.builder().build())) {
      List.of("allow --write ../other", "deny --read ../other").forEach(AotTraining::launch);
    } catch (BermException e) {
      System.err.println(e.getMessage());
    }
  }

  private static void launch(String line) {
    Main.launch(OsText.split(line, ' '));
  }

  private static void fillProject(FilePath project, FilePath home) throws IOException {
    for (String name :
        List.of(".git/HEAD", ".git/index", ".git/objects/a", ".git/hooks/a", ".env", "a.pem")) {
      write(project.resolve(name), "");
    }
    write(
        project.resolve(".git/config"),
        "[core]\n\tbare = false\n[remote \"origin\"]\n\turl = https://berm.invalid/a\n");
    write(home.child(".gitconfig"), "[user]\n\tname = Berm\n");
    write(project.child("pom.xml"), "");
    write(project.child("package.json"), "{}");
    write(home.resolve(".m2/repository/a"), "");
    write(
        home.resolve(".m2/settings.xml"),
        "<settings><mirrors><mirror><url>https://berm.invalid</url></mirror></mirrors></settings>");
  }

  private static void fillSetup(FilePath project, FilePath home) throws IOException {
    FilePath claude = home.child(".claude");
    write(claude.child("settings.json"), "{\"statusLine\": {\"command\": \"~/.claude/line.sh\"}}");
    write(claude.child("line.sh"), ". ./other.sh\n");
    write(claude.child("CLAUDE.md"), "@rules/a.md\n");
    write(claude.resolve("rules/a.md"), "");
    write(claude.resolve("plugins/installed_plugins.json"), "{}");
    write(
        claude.resolve("plugins/cache/a/b/.mcp.json"),
        "{\"a\": {\"url\": \"https://berm.invalid\"}}");
    write(
        home.child(".claude.json"),
        "{\"a\": 0.5, \"projects\": {}, \"mcpServers\": {\"a\": {\"command\": \"npx\"}}}");
    FilePath own =
        claude.child("projects").child(project.toString().replaceAll("[^A-Za-z0-9]", "-"));
    write(own.child("a.jsonl"), "{}\n");
    write(own.resolve("memory/MEMORY.md"), "a\n");
    String login =
        "{\"accessToken\": \"only-for-training\", \"refreshToken\": \"also-for-training\"}";
    write(claude.child(".credentials.json"), "{\"claudeAiOauth\": " + login + "}");
    write(
        home.resolve(".codex/auth.json"),
        "{\"tokens\": {\"access_token\": \"ey.e30.abcdefghij\", \"refresh_token\": \"only-for-training\"}}");
    write(
        home.resolve(".codex/config.toml"),
        """
        [mcp_servers.a]
        url = 'https://berm.invalid'
        http_headers = {Api-Key = 'only-for-training'}
        [mcp_servers.b]
        command = 'b'
        args = ['-b']
        env = {B_TOKEN = 'also-for-training'}
        """);
    write(home.resolve(".codex/sessions/1/1/1/a.jsonl"), "{\"payload\": {\"cwd\": \"/\"}}\n");
  }

  private static void write(FilePath file, String text) throws IOException {
    NoFollowFiles.replace(file, out -> out.write(text.getBytes(UTF_8)));
  }
}
