package dev.berm.backends;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.Engines;
import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.Processes;
import dev.berm.harness.User;
import dev.berm.harness.WebServer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;

/** One class, so that one JVM and one mount namespace use the engines' stores. */
class ContainersTest {
  abstract static class InImage extends Conformance {
    @Override
    List<String> options() {
      return List.of("--backend", backend(), "--image", Engines.IMAGE);
    }

    @Override
    boolean mayStay(ProcessHandle process) {
      String line = process.info().commandLine().orElse("");
      return line.contains("system service")
          || Processes.runs(process, "catatonit")
          || line.equals("/usr/bin/podman");
    }
  }

  @Nested
  @OneUser
  class Podman extends InImage {
    @BeforeEach
    void useEngine() throws Exception {
      Engines.podman(this);
    }

    @Override
    String backend() {
      return "podman";
    }
  }

  @Nested
  @OneUser(User.ROOT)
  class Docker extends InImage {
    @BeforeEach
    void useEngine() throws Exception {
      Engines.docker(this, User.ROOT);
    }

    @Override
    String backend() {
      return "docker";
    }
  }

  @Nested
  class Engine extends KernelFixture {
    private final String[] podman = {"--backend", "podman", "--image", Engines.IMAGE};

    @Test
    void theImageComesFromTheDevContainerAndIsNeverPulled() throws Exception {
      Engines.podman(this);
      confined("true", "--backend", "podman").isRefused("needs an image", "devcontainer.json");
      write(".devcontainer.json", "{\"image\": \"--privileged\"}");
      confined("true", "--backend", "podman")
          .isRefused(".devcontainer.json", "no name of an image");
      WebServer registry = closing(new WebServer(WebServer.PUBLIC, 443));
      Files.writeString(
          path(".devcontainer.json"),
          "{\"image\": \"allowed.test/absent\"}\r\n",
          StandardCharsets.UTF_16);
      confined("true", "--backend", "podman").isRefused("podman pull allowed.test/absent");
      assertThat(registry.requests()).isEmpty();

      folder = makeFolder(home.resolve("a, \"b\"=c:d"));
      write(
          "~/a, \"b\"=c:d/.devcontainer/devcontainer.json",
          "// comment\n{\"image\": \"" + Engines.IMAGE + "\",}");
      env.put("https_proxy", "http://user:password@other.test:3128");
      env.put("CC", "only-outside");
      assertThat(confined("env; touch made", "--backend", "podman").ok().lines())
          .contains("FROM_IMAGE=yes", "PATH=/.berm/path:/usr/bin", "PWD=" + folder)
          .noneMatch(line -> line.contains("password") || line.startsWith("CC="));
      assertThat(folder.resolve("made")).exists();
    }

    @Test
    void aRootlessDockerKeepsTheUsersOwnership() throws Exception {
      Engines.docker(this, user);
      confined("touch made", "--backend", "docker", "--image", Engines.IMAGE).ok();
      assertThat(Files.getAttribute(path("made"), "unix:uid")).isEqualTo(user.id);
    }

    @Test
    void anotherRuntimeRunsTheContainerUnlessTheSandboxCouldChangeIt() throws Exception {
      Engines.podman(this);
      String wrapper =
          "#!/bin/sh\nexec runsc --ignore-cgroups --network=none --root="
              + base
              + "/runsc \"$@\"\n";
      String[] options =
          Stream.concat(
                  Stream.of(podman), Stream.of("--runtime", write("runtime", wrapper).toString()))
              .toArray(String[]::new);
      confined("true", options).isRefused("--runtime", "cannot write");
      options[options.length - 1] = write(base + "/runsc-wrapper", wrapper).toString();
      String release = "sleep 0.2; python3 -c 'import os; print(os.uname().release)'";
      CommandResult run = confined(release, options);
      assertThat(run.ok()).isEqualTo("4.4.0"); // what gVisor claims
      assertThat(run.err()).contains("no write gate");
    }

    @Test
    void aContainerWithoutAGateSaysSoAndCannotWriteGitsFolder() throws Exception {
      Engines.podman(this);
      write("sub/.vscode/tasks.json", "{}\n");
      commitAll();
      String script =
          """
          for file in .git/config .git/commondir .git/hooks/pre-push sub/.vscode/tasks.json work; do
            (echo >>$file) 2>/dev/null && echo $file
          done
          mv sub moved 2>/dev/null && echo moved; true
          """;
      folder = makeFolder(home.resolve("control"));
      assertThat(unconfined("cp -a ~/project/. .; " + script).ok().lines()).hasSize(6);
      folder = project;
      Map<String, String> causes =
          Map.of("landlock_create_ruleset", "no Landlock", "openat2", "call openat2");
      for (String call : causes.keySet()) {
        refuseInContainers(call);
        CommandResult run = confined(script, podman);
        assertThat(run.ok()).isEqualTo("work");
        assertThat(run.err()).contains("no write gate", causes.get(call), "commit outside");
        assertThat(((Map<?, ?>) events("plan").getFirst().get("gaps")).keySet().toArray())
            .contains("protect", "sharing");
      }
      unconfined("git config core.hooksPath absent").ok();
      confined("true", podman).isRefused("no write gate", path("absent").toString());
    }

    /** Docker's refuses unshare and pidfd_getfd, and before version 23 the other two as well. */
    @Test
    void theGateWorksUnderAFilterLikeDockers() throws Exception {
      Engines.podman(this);
      refuseInContainers("unshare", "pidfd_getfd", "process_vm_readv", "process_vm_writev");
      Files.copy(TOOLS.resolve("random-calls"), path("random-calls"));
      String calls = "umask; (cd $(mktemp -dp .) && ../random-calls 1 10)";
      String plain = user == User.ROOT ? "setpriv --bounding-set=-all --inh-caps=-all " : "";
      String control = unconfined(plain + "sh -c '" + calls + "'").ok();
      String held = "; python3 -c 'open(\".mcp.json\", \"w\").write(\"{}\")' 2>&1 | cat";
      assertThat(confined(calls + held, podman).ok())
          .startsWith(control)
          .contains("umask was", ".mcp.json is held");
      assertThat(path(".mcp.json")).doesNotExist();
    }

    /** Gives the test's engine a seccomp profile that fails some system calls. */
    private void refuseInContainers(String... calls) throws Exception {
      Path profile =
          write(
              base + "/seccomp.json",
              """
              {"defaultAction": "SCMP_ACT_ALLOW",
               "syscalls": [{"names": ["%s"], "action": "SCMP_ACT_ERRNO"}]}
              """
                  .formatted(String.join("\", \"", calls)));
      String settings =
          read(env.get("CONTAINERS_CONF"))
              .replaceFirst("seccomp_profile.*\n", "")
              .replace("[engine]", "seccomp_profile = \"" + profile + "\"\n[engine]");
      env.put("CONTAINERS_CONF", write(base + "/containers.conf", settings).toString());
    }

    /** The container has no JDK, and no network but its own loopback. */
    @Test
    void bermWorksInsideAContainerOrSaysHowItWould() throws Exception {
      Engines.podman(this);
      write("~/notes", "private");
      String start =
          "podman run --rm --network none -e HOME -v "
              + TOOLS
              + "/bin:/opt/bin:ro -v "
              + TOOLS
              + "/lib:/opt/lib:ro -v /usr/bin/bwrap:/usr/bin/bwrap:ro -v $(readlink -f /usr/lib/*/libcap.so.2):/usr/lib/libcap.so.2:ro -v $HOME:$HOME -w $PWD ";
      String work = " sh -c 'touch made; cat " + path("~/notes") + "'";
      assertThat(unconfined(start + Engines.IMAGE + work + " && rm made").ok())
          .isEqualTo("private");
      unconfined(start + Engines.IMAGE + " /opt/bin/berm run" + work)
          .isRefused("container", "--backend landlock");
      unconfined(start + Engines.IMAGE + " /opt/bin/berm run --backend landlock" + work)
          .failsWith("Permission denied");
      Files.delete(path("made"));
      unconfined(
              start
                  + "--security-opt unmask=all --security-opt seccomp=unconfined "
                  + Engines.IMAGE
                  + " /opt/bin/berm run"
                  + work)
          .failsWith("No such file");
      assertThat(path("made")).exists();
    }

    /** The stand-in for the engine drops the options that match, and starts the real one. */
    @Test
    void anEngineThatDropsAnOptionIsFoundOut() throws Exception {
      Engines.podman(this);
      write("key.pem", "made up");
      Path real = Files.copy(Path.of("/usr/bin/podman"), base.resolve("podman"));
      Path standIn =
          write(
              base + "/stand-in",
              """
              #!/bin/sh
              for word; do shift; case $word in *key.pem* | --memory*) ;; *) set -- "$@" "$word" ;; esac; done
              exec %s "$@"
              """
                  .formatted(real));
      asRoot("mount", "--bind", standIn.toString(), "/usr/bin/podman");
      closing(() -> asRoot("umount", "-l", "/usr/bin/podman"));
      confined(
              "cat key.pem",
              Stream.concat(Stream.of(podman), Stream.of("--hide", "key.pem"))
                  .toArray(String[]::new))
          .isRefused("key.pem readable");
      assertThat(
              berm(Stream.concat(Stream.of("plan", "--memory", "1G"), Stream.of(podman))
                      .toArray(String[]::new))
                  .ok())
          .containsPattern("memory +1G +approximate, by a watcher");
    }
  }
}
