package dev.berm.features.cli;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.User;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Layers, trust, and errors that say where and what to do. */
@OneUser(User.ROOT)
class PolicyTest extends KernelFixture {
  @Test
  void aFaultyPolicyStopsTheRunAndNamesTheLine() throws Exception {
    confined("touch ran", "--policy", "gone.toml")
        .isRefused("gone.toml: no such file", "check the path");
    String[][] faults = {
      {
        "version = 1\n[network]\nalow = []",
        "p.toml:3: unknown key \"network.alow\"; did you mean \"allow\"?"
      },
      {"[files]\nhide = \"secrets\"", "p.toml:2: \"files.hide\" has the wrong type; write a list"},
      {
        "[files]\nhide = [\n  \"a\", # first\n\n  7,\n]",
        "p.toml:5: \"files.hide\" has the wrong type"
      },
      {"hide = []", "p.toml:1: unknown key \"hide\"; move it under [files]"},
      {"\nversion = 2", "p.toml:2: this Berm reads version = 1"},
      {"[files]\nhide = [“a”]", "p.toml:2: curly quotes"},
      {"[limits]\nmemory = \"lots\"", "p.toml:2: limits.memory: \"lots\" is not a size"},
      {
        "profiles = [\"cluade\"]",
        "p.toml:1: profiles: unknown profile \"cluade\"; did you mean \"claude\"?"
      },
      {"version = '1'", "write version = 1, without quotes"},
      {"version =\u00a01", "p.toml:1: a no-break space"},
      {"files.hide =  ['*.{pem,key}']", "one pattern for each name"},
      {"files.hide = ['secrets\\key']", "write / between folders"},
    };
    for (String[] fault : faults) {
      write("p.toml", fault[0]);
      confined("touch ran", "--policy", "p.toml").isRefused(fault[1]);
    }
    Files.writeString(path("p.toml"), "version = 1\n# café\n", ISO_8859_1);
    confined("touch ran", "--policy", "p.toml").isRefused("p.toml:2: this is not UTF-8");
    assertThat(path("ran")).doesNotExist();
  }

  @Test
  void aPolicyHoldsAsOtherEditorsSaveIt() throws Exception {
    assertThat(unconfined("printf made-up > $(printf 'caf\\303\\251'); cat caf*").ok())
        .isEqualTo("made-up");
    for (Charset charset : List.of(UTF_8, StandardCharsets.UTF_16LE)) {
      Files.writeString(path("p.toml"), "\ufeff[files]\r\nhide = ['cafe\u0301']\r\n", charset);
      confined("cat caf*", "--policy", "p.toml").failsWith("Permission denied");
    }
  }

  @Test
  void aProjectFileThatWidensNeedsTrustInItsExactContent() throws Exception {
    write("~/data/file", "text");
    write("berm.toml", "[files]\nread = [\"~/data\"]\n");
    confined("touch ran").isRefused("berm.toml:2", "widens the sandbox", "berm trust");
    assertThat(berm("trust").exits(0).err()).contains("files.read = [\"~/data\"]");
    assertThat(confined("cat ~/data/file").ok()).isEqualTo("text");
    write("~/other/berm.toml", read("berm.toml"));
    confined("touch ran", "--project", "../other").isRefused("berm trust");
    write("berm.toml", "[files]\nwrite = [\"~/data\"]\n");
    confined("touch ran").isRefused("berm trust");
    assertThat(path("ran")).doesNotExist();
  }

  @Test
  void anUntrustedProjectFileStartsNoTool() throws Exception {
    write("~/tools/npm", "#!/bin/sh\ntouch ~/asked\n");
    env.put("PATH", path("~/tools") + ":" + env.get("PATH"));
    write("berm.toml", "profiles = [\"npm\"]\n");
    confined("true").isRefused("berm trust");
    assertThat(path("~/asked")).doesNotExist();
    berm("trust").exits(0);
    assertThat(path("~/asked")).exists();
  }

  @Test
  void onlyWhatGoesBeyondTheUsersConfigWidens() throws Exception {
    write("~/.config/berm/config.toml", "limits.memory = '1G'\nnetwork.mode = 'none'\n");
    for (String line :
        List.of(
            "limits.memory = '2G'",
            "network.mode = 'listed'",
            "env.pass = ['KEY']",
            "env.set.A = 'b'",
            "profiles = ['ollama']")) {
      write("berm.toml", line);
      confined("true").isRefused("berm.toml:1", "berm trust");
    }
    write("secret", "made-up");
    write("berm.toml", "limits.memory = '512M'\nfiles.hide = ['secret']\n");
    confined("cat secret").failsWith("Permission denied");
  }

  @Test
  void theProjectsPolicyHoldsInASubfolderOfADamagedRepository() throws Exception {
    write("app/secret", "made-up");
    write("berm.toml", "files.hide = ['app/secret']\n");
    commitAll();
    confined("rm .git/HEAD").ok();
    folder = path("app");
    assertThat(unconfined("cat secret").ok()).isEqualTo("made-up");
    assertThat(confined("cat secret").ok()).isEmpty();
  }

  @Test
  void listsAddUpAndTheLastSingleValueWins() throws Exception {
    write(
        "~/.config/berm/config.toml",
        "[env.set]\nA = 'config'\nB = 'config'\nC = 'config'\nD = 'config'\n[files]\nhide = ['a']\n");
    write("berm.toml", "[env.set]\nB = 'project'\nC = 'project'\nD = 'project'\n");
    write("p.toml", "[env.set]\nC = 'file'\nD = 'file'\n[files]\nhide = ['b']\n");
    write("a", "made-up");
    write("b", "made-up");
    berm("trust").ok();
    CommandResult result =
        confined(
            "echo $A $B $C $D; cat a b", "--env", "D=flag", "--policy", "p.toml", "--read", "a");
    assertThat(result.failsWith("--read a is overruled by", "~/.config/berm/config.toml:7").out())
        .isEqualTo("config project file flag\n");
  }
}
