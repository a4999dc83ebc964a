package dev.berm.features.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.config.MergedSettings;
import dev.berm.config.PolicyKey;
import dev.berm.config.Setting;
import dev.berm.core.os.FilePath;
import dev.berm.core.plan.Capabilities;
import dev.berm.core.plan.WriteControl;
import dev.berm.core.rules.FileRules;
import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import dev.berm.policy.EffectivePolicy;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** {@code berm why} tells the truth about files. */
@OneUser
class WhyTest extends KernelFixture {
  @Test
  void itNamesTheRuleAndARemedyThatWorks() throws Exception {
    write("~/data/file", "text");
    write("berm.toml", "[files]\nhide = [\n  'a',\n  '*.pem',\n]\n");
    assertThat(berm("why", "read", "deep/a.pem").exits(1).out())
        .contains("denied: read " + path("deep/a.pem"), "berm.toml:4", "remove that rule");
    assertThat(berm("why", "write", "file").ok())
        .contains("the project is writable", "files.protect");
    Map<String, Object> answer = berm("why", "--json", "read", "~/data/file").exits(1).json();
    assertThat(answer)
        .containsEntry("verdict", "denied")
        .containsEntry("flag", "--read " + path("~/data/file"));
    write("fix.toml", String.valueOf(answer.get("line")));
    assertThat(confined("cat ~/data/file", "--policy", "fix.toml").ok()).isEqualTo("text");
    assertThat(berm("why", "write", "~/absent").exits(1).out()).contains("create it first");
    assertThat(berm("why", "--read", "/", "read", "/proc/1/environ").exits(1).out())
        .contains("its own /dev and /proc");
  }

  @Test
  void itAgreesWithTheKernelUnderRandomRules() throws Exception {
    List<String> files =
        List.of(
            "a/f",
            "a/b/f.key",
            "a/b/c/f",
            "a/.env",
            ".vscode/f",
            "~/d/f",
            "~/d/e/f.key",
            "~/d/e/g/f",
            "~/.ssh/k/f",
            "~/.m2/repository/f");
    List<String> places =
        new ArrayList<>(
            List.of(
                ".",
                "a",
                "a/b",
                "a/b/c",
                ".vscode",
                "~",
                "~/d",
                "~/d/e",
                "~/d/e/g",
                "~/.ssh",
                "~/.ssh/k",
                "~/.m2"));
    places.addAll(files);
    List<String> patterns = List.of("*.key", "a/*/f*", "~/d/**/f", "**/g");
    Random random = new Random(20L + user.id);
    Set<String> outcomes = new TreeSet<>();
    for (int round = 0; round < 25; round++) {
      List<Setting> flags = new ArrayList<>();
      for (int n = 2 + random.nextInt(7); n > 0; n--) {
        PolicyKey key =
            List.of(PolicyKey.READ, PolicyKey.WRITE, PolicyKey.HIDE, PolicyKey.PROTECT)
                .get(random.nextInt(4));
        boolean denial = key == PolicyKey.HIDE || key == PolicyKey.PROTECT;
        List<String> from = denial && random.nextInt(4) == 0 ? patterns : places;
        String value = from.get(random.nextInt(from.size()));
        if (key != PolicyKey.HIDE || !Set.of(".", "~").contains(value)) {
          flags.add(Setting.flag(key, value));
        }
      }
      for (String file : files) {
        write(file, "host\n");
      }
      String[] options =
          flags.stream().map(flag -> flag.key().flag() + "=" + flag.value()).toArray(String[]::new);
      String script =
          "for f in "
              + String.join(" ", files)
              + "; do grep -qs host $f && echo $f:; echo changed >> $f; done; true";
      List<String> seen = confined(script, options).ok().lines().toList();
      FileRules rules = rules(flags);
      for (String file : files) {
        FilePath path = FilePath.of(path(file).toString());
        String kernel =
            seen.contains((file.startsWith("~") ? path : file) + ":")
                + " "
                + read(file).contains("changed");
        assertThat(rules.mayRead(path).allowed() + " " + rules.mayWrite(path).allowed())
            .as("%s under %s", file, List.of(options))
            .isEqualTo(kernel);
        outcomes.add(kernel);
      }
      String file = files.get(round % files.size());
      berm(Stream.concat(Stream.of("why", "write", file), Stream.of(options))
              .toArray(String[]::new))
          .exits(read(file).contains("changed") ? 0 : 1);
      unconfined("chmod -R u+rwX ~/.local && rm -rf ~/.local/state/berm/projects").ok();
    }
    assertThat(outcomes).containsExactly("false false", "true false", "true true");
  }

  /** The model that {@code why} asks, without the cost of a launch for each question. */
  private FileRules rules(List<Setting> flags) {
    Map<String, String> variables = new HashMap<>(env);
    variables.put("XDG_STATE_HOME", base.resolve("model").toString());
    HostEnvironment host =
        HostEnvironment.of(variables, FilePath.of(project.toString()), List.of());
    Project found = Project.find(host, Optional.empty());
    return EffectivePolicy.of(
            host,
            found,
            MergedSettings.read(host, found, List.of(), flags),
            Capabilities.of(WriteControl.GATE))
        .files()
        .rules();
  }
}
