package dev.berm.features.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.config.Profiles;
import dev.berm.harness.CommandResult;
import dev.berm.harness.GatewayFixture;
import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.TmuxSession;
import dev.berm.harness.WebServer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

/** {@code berm init}, its import of srt's settings, and the schema. */
@OneUser
class InitTest extends KernelFixture {
  @Test
  void writesAPolicyThatWorksAtOnceAndOverwritesNone() throws Exception {
    write("web/package.json", "{}");
    write("node_modules/other/Cargo.toml", "");
    write("~/.npmrc", "registry=http://allowed.test/\n");
    write("~/bin/codex", "#!/bin/sh\n");
    env.put("PATH", path("~/bin") + ":/usr/bin:/bin");
    closing(new WebServer(WebServer.PUBLIC, 80));
    confined("curl -sS allowed.test").failsWith("refused allowed.test");
    assertThat(berm("init").exits(0).err())
        .contains("profile npm, for web/package.json", "berm run codex")
        .doesNotContain("cargo");
    assertThat(confined("curl -sS allowed.test")).isEqualTo(new CommandResult(0, "hello", ""));
    String written = read("berm.toml");
    assertThat(written.lines()).hasSizeLessThan(25);
    berm("init").isRefused("exists already");
    assertThat(read("berm.toml")).isEqualTo(written);

    write("berm.toml", written.replaceAll("(?m)^# (\\w+ = )", "$1"));
    confined("true").isRefused("berm trust");
    assertThat(berm("trust").exits(0).err()).contains("network.publish = [3000]");
  }

  @Test
  void importsSrtsSettingsAndNamesEachDifference() throws Exception {
    for (String file : List.of("secrets/key", "locked/open/file", "~/data/file", "~/out/file")) {
      write(file, "text\n");
    }
    write(
        "~/.srt-settings.json",
        "\ufeff"
            + """
            {"network": {"allowedDomains": ["allowed.test", "*.allowed.test", "localhost"], "deniedDomains": ["sub.allowed.test", "*:443"],
               "allowUnixSockets": ["/run/example.sock"], "allowLocalBinding": true},
             "filesystem": {"denyRead": ["~", "secrets"], "allowRead": ["~/data"],
               "allowWrite": [".", "~/out/**", "/tmp", "locked/open", "~/logs/*.txt"], "denyWrite": ["locked"]},
             "credentials": {"envVars": [{"name": "TOKEN", "mode": "mask", "injectHosts": ["allowed.test"]}]},
             "enableWeakerNestedSandbox": true, "allowPty": true, "ignoreViolations": {}}
            """);
    env.put("TOKEN", GatewayFixture.SECRET);
    String said = berm("init", "--from", "~/.srt-settings.json").exits(0).err();
    for (String report : List.of(said, read("berm.toml"))) {
      assertThat(report)
          .contains(
              "no equivalent: network.allowUnixSockets",
              "no equivalent: enableWeakerNestedSandbox",
              "no equivalent: allowedDomains localhost",
              "no equivalent: allowWrite ~/logs/*.txt",
              "no equivalent: denyRead ~",
              "stricter: /tmp",
              "stricter: allowLocalBinding",
              "stricter: a host with no port")
          .doesNotContain("allowPty", "ignoreViolations");
    }
    closing(new WebServer(WebServer.PUBLIC, 80));
    assertThat(
            confined(
                    "cat ~/data/file && touch new ~/out/new && curl -sS allowed.test && echo $TOKEN")
                .ok())
        .startsWith("text\nhello")
        .doesNotContain(GatewayFixture.SECRET);
    for (String script :
        List.of("cat secrets/key", "touch locked/open/file", "curl -sS sub.allowed.test")) {
      unconfined(script).ok();
      confined(script).failsWith(script.substring(0, script.indexOf(' ')) + ": ");
    }
    berm("why", "host", "allowed.test:443").exits(1);
  }

  @Test
  void anImportKeepsAProjectReadOnlyAndWritesNothingFromABadFile() throws Exception {
    for (String[] bad :
        new String[][] {
          {"{\n\"network\": }", "on line 2"},
          {"{\u201cnetwork\u201d: {}}", "curly"},
          {"{}", "name srt's file"},
          {"{\"filesystem\": {\"denyRead\": \"a\"}}", "must be a list"},
          {"{\"filesystem\": {\"denyRead\": [\"*.{a,b}\"]}}", "cannot import denyRead"}
        }) {
      write("srt.json", bad[0]);
      berm("init", "--from", "srt.json").isRefused("srt.json", bad[1]);
      assertThat(path("berm.toml")).doesNotExist();
    }
    write("srt.json", "{\"filesystem\": {\"allowWrite\": []}}");
    berm("init", "--from", "srt.json").exits(0);
    confined("touch new").failsWith("Read-only");
  }

  @Test
  void theSchemaTakesBermsProfilesAndRefusesWhatBermRefuses() throws Exception {
    Path schema = TOOLS.resolve("share/berm/berm.schema.json");
    assertThat(berm("init", "--schema").out()).isEqualTo(Files.readString(schema));
    String check =
        "/usr/bin/python3 -c 'import json, jsonschema, sys, tomllib\n"
            + "for name in sys.argv[2:]: jsonschema.validate(tomllib.load(open(name, \"rb\")), json.load(open(sys.argv[1])))' "
            + schema;
    for (String name : Profiles.builtIn()) {
      write(name + ".toml", Profiles.builtInText(name).orElseThrow());
    }
    unconfined(check + " *.toml").ok();
    for (String bad :
        List.of(
            "network.alow = []",
            "network.publish = ['80']",
            "network.mode = 'all'",
            "[[secrets]]\nenv = 'A'")) {
      write("bad", bad);
      unconfined(check + " bad").failsWith("ValidationError");
      confined("true", "--policy", "bad").isRefused("bad:");
    }
  }

  @Test
  void claudesSettingsKeepTheirMeaningAndARepositorysGrantsNeedConsent() throws Exception {
    for (String file :
        List.of(
            "a/secrets/key",
            "private/a",
            "top.pem",
            "a/deep.pem",
            "a/b.key",
            "docs/page",
            "src/code",
            "~/data/file",
            "~/out/file")) {
      write(file, "text\n");
    }
    write(
        ".claude/settings.json",
        """
        {"sandbox": {"enabled": true, "excludedCommands": ["docker"], "filesystem": {"allowRead": ["src"]}},
         "model": "any",
         "permissions": {"additionalDirectories": ["../out"], "ask": ["Bash(git push:*)"],
           "allow": ["Read(~/data/**)", "Read(src/**)", "Read(./private/a)", "Edit(*.md)", "WebFetch(domain:allowed.test)", "Bash(make:*)"],
           "deny": ["Read(secrets/**)", "Read(./private/**)", "Read(./*.pem)", "Read(//**/*.key)", "Edit(/docs/**)", "Bash(rm -rf:*)",
             "Bash(curl * | sh)", "WebFetch(domain:other.test)", "WebSearch"]}}
        """);
    assertThat(berm("init", "--from", ".claude/settings.json").exits(0).err())
        .contains(
            "~/data",
            "../out",
            "allowed.test",
            "berm trust",
            "no equivalent: excludedCommands",
            "no equivalent: model",
            "no equivalent: ask Bash(git push:*)",
            "no equivalent: allow Bash(make:*)",
            "no equivalent: deny Bash(curl * | sh)",
            "no equivalent: deny WebSearch")
        .doesNotContain("trusted");
    assertThat(read("berm.toml")).contains("deny = [\"other.test\"]");
    confined("true").isRefused("berm trust");

    TmuxSession session = closing(new TmuxSession(this));
    session
        .enter("rm berm.toml; berm init --from .claude/settings.json")
        .awaitLine(".*Trust these grants.*");
    assertThat(session.enter("y").status()).isZero();
    String script =
        """
        for file in a/secrets/key private/a top.pem a/b.key a/deep.pem ~/data/file; do grep -q text $file && echo read $file; done
        for file in docs/page src/code new ~/out/file; do touch $file && echo wrote $file; done
        rm -rf new && echo removed; true
        """;
    assertThat(confined(script).ok().replace(home.toString(), "~"))
        .isEqualTo(
            "read a/deep.pem\nread ~/data/file\nwrote src/code\nwrote new\nwrote ~/out/file");
    assertThat(unconfined(script).ok().lines()).hasSize(11);
  }
}
