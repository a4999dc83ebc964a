package dev.berm.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SettingTest {
  @ParameterizedTest
  @ValueSource(strings = {"a", "_", "Az_09.-"})
  void aVariablesNameIsAccepted(String name) {
    assertThat(Setting.variableName(name, false)).isEqualTo(name);
    assertThat(Setting.variableName(name + "*", true)).isEqualTo(name + "*");
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "*", "1a", "-a", "a b", "a*b", "a**", "a\n", "\u00e9"})
  void anythingElseIsRefused(String name) {
    assertThatThrownBy(() -> Setting.variableName(name, true))
        .hasMessageContaining("is not a variable's name");
  }

  @Test
  void onlyAPrefixMayEndInAStar() {
    assertThatThrownBy(() -> Setting.variableName("a*", false))
        .hasMessageContaining("is not a variable's name");
  }
}
