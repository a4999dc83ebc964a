package dev.berm.policy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berm.BermException;
import dev.berm.config.MergedSettings;
import dev.berm.config.PolicyKey;
import dev.berm.config.Setting;
import dev.berm.core.rules.RuleSource;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class CommandRulesTest {
  private static CommandRules rules(String text) {
    Setting setting = new Setting(PolicyKey.COMMANDS, text, RuleSource.builtIn(text));
    return new CommandRules(
        new MergedSettings(List.of(setting), List.of(), List.of(), Optional.empty()));
  }

  /** A command's words are parted by commas. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          git push --force   | git,push,--force                     | true
          git push --force   | git,push,origin,main,--force         | true
          git push --force   | git,-C,x,-c,a=b,push,--force=yes     | true
          git push --force   | git,--git-dir=x,push,-v,--force      | true
          git push --force   | git-push,--force                     | true
          git push --force   | git,push                             | false
          git push --force   | git,push,--force-with-lease          | false
          git push --force   | git,commit,-m,push --force           | false
          git push --force   | git,checkout,push,--force            | false
          git push --force   | git,--git-dir=x,stash,push,--force   | false
          git push --force   | git,push,--,--force                  | false
          git push --force   | echo,git,push,--force                | false
          git push --force   | gitk,push,--force                    | false
          git push main      | git,push,origin,main                 | true
          rm -rf             | rm,-f,x,-r                           | true
          rm -f -r           | rm,-vfr,x                            | true
          rm -rf             | rm,-r,--force-not,f                  | false
          rm -rf             | rm,-r,--,-f                          | false
          rm -r /            | rm,-rf,a,b,/                         | true
          rm -r /            | rm,-rf,/tmp/x                        | false
          find -delete       | find,.,-delete                       | true
          find -delete       | find,.,-depth,-ls                    | false
          helm --env=live    | helm,up,--env,live                   | true
          helm --env=live    | helm,up,--env=test                   | false
          cargo publish      | cargo,+nightly,publish               | true
          deploy.sh live     | bash,-e,./tools/deploy.sh,live       | true
          pip install        | python3.13,-m,pip,install,x          | true
          deploy.sh          | cat,deploy.sh                        | false
          curl               | sh,-c,ls /usr/bin/curl               | false
          """)
  void aRuleMatchesParsedArguments(String rule, String command, boolean denied) {
    List<String> words = List.of(command.split(","));
    assertThat(
            rules(rule).forbidding(words.subList(0, 1), words.subList(1, words.size())).isPresent())
        .isEqualTo(denied);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        " ",
        "--force",
        "A=b git",
        "/bin/rm",
        "rm *",
        "a | b",
        "a 'b c'",
        "a -- b",
        "a\tb",
        "git \u2013force"
      })
  void aRuleThatCouldNeverMatchIsAnError(String rule) {
    assertThatThrownBy(() -> rules(rule))
        .isInstanceOf(BermException.class)
        .hasMessageContaining("commands.deny");
  }
}
