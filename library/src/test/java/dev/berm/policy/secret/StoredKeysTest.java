package dev.berm.policy.secret;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class StoredKeysTest {
  private static final String KEY = "k9Xa72bQ0pLm41ZcV8r3Tt";

  private static StoredKeys keys(String file, String text) {
    return new StoredKeys(file, text.replace("KEY!", KEY), false);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          s.json | {"env": {"GITHUB_TOKEN": "KEY!", "ANTHROPIC_BASE_URL": "https://a.test"}} | env.GITHUB_TOKEN in s.json
          s.json | {"env": {"JIRA_API_TOKEN": "KEY!", "JIRA_URL": "https://a.test"}} | env.JIRA_API_TOKEN in s.json for a.test:443
          s.json | {"a": {"b": {"url": "http://a.test:81/x", "headers": {"Authorization": "Bearer KEY!"}}}} | a.b.headers.Authorization in s.json for a.test:81
          s.json | {"a": {"url": "https://a.test/mcp?api_key=KEY!&b=c"}} | a.url in s.json for a.test:443
          s.json | {"a": {"url": "https://me:KEY!@a.test"}} | a.url in s.json for a.test:443
          s.json | {"a": {"args": ["https://a.test", "--api-key", "KEY!"]}} | a.args in s.json for a.test:443
          s.json | {"hook": "curl -H \\"X-Api-Key: KEY!\\" a.test"} | hook in s.json
          s.json | {"note": "ghp_KEY!"} | note in s.json
          s.json | {"a": 1, /* "apiKey": "KEY!" */} | apiKey in s.json
          s.json | {"broken" "apiKey": "KEY!", "url": "https://a.test" | apiKey in s.json
          c.toml | p = { base_url = "https://a.test", experimental_bearer_token = 'KEY!' } | p.experimental_bearer_token in c.toml for a.test:443
          .env | export GEMINI_API_KEY=KEY! | GEMINI_API_KEY in .env
          a.yml | openai-api-key: KEY! | openai-api-key in a.yml
          a.yml | api-key: [deepseek=KEY!] | deepseek in a.yml
          """)
  void aKeyIsFoundWithItsPlaceAndNothingElseChanges(String file, String text, String name) {
    for (String saved : List.of(text, "\ufeff" + text + "\r\n")) {
      StoredKeys found = keys(file, saved);
      assertThat(found.keys())
          .singleElement()
          .satisfies(key -> {
            assertThat(key.name).isEqualTo(name);
            assertThat(key.value).endsWith(KEY);
          });
      assertThat(found.withPlaceholders().replaceAll("berm-placeholder-\\w{32}", "KEY!"))
          .isEqualTo(saved);
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "{\"apiKeyHelper\": \"my-helper-program\", \"MAX_THINKING_TOKENS\": \"320000000\"}",
        "{\"apiKey\": \"{env:MY_KEY}\", \"token\": \"${MY_TOKEN}\", \"credentials\": \"/etc/google.json\"}",
        "env_key = \"OPENAI_API_KEY\"\nbearer_token_env_var = \"MY_OWN_TOKEN\"",
        "{\"key\": \"ctrl+shift+left\", \"prompt\": \"Never print a secret: passwords included\"}",
        "{\"url\": \"ssh://git@a.test/x\", \"model\": \"claude-sonnet-4-5-20250929\", \"auth\": \"oauth-personal\"}",
        "{\"deny\": [\"Read(./secrets/**)\", \"Bash(gh auth token:*)\", \"Bash(vault token:lookup-self)\"]}"
      })
  void settingsThatAreNoKeysStay(String text) {
    assertThat(keys("s.json", text).withPlaceholders()).isEqualTo(text);
  }

  @Test
  void anEditCannotGiveAKeyAnotherServersPlaceholder() {
    String server =
        "{\"s\": {\"one\": {\"url\": \"https://%s.test\", \"headers\": {\"X-Api-Key\": \"KEY!\"}}}}";
    assertThat(keys("s.json", server.formatted("a")).keys().getFirst().name)
        .isNotEqualTo(keys("s.json", server.formatted("b")).keys().getFirst().name);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"token=/", "\"token\":\"KEY!\",", "token=A_", "A_", "://", "secret ", "- "})
  void aMegabyteOfOnePieceIsSearchedToItsEnd(String piece) {
    String text = "token=" + piece.repeat(1_000_000 / piece.length()) + "\napi_key=KEY!";
    assertThat(keys(".env", text).withPlaceholders()).doesNotContain(KEY);
  }

  @Test
  void aWellKnownPrefixMakesAKeyOnlyAtTheStartOfALongWord() {
    String tail = KEY.substring(0, 16);
    for (String prefix : Placeholder.prefixes()) {
      String key = prefix + KEY;
      assertThat(keys("a.md", key + " \u00e9" + key + ".x" + key + " _" + key).keys())
          .extracting(found -> found.value)
          .containsExactly(key, key);
    }
    assertThat(keys("a.md", "ghp_" + tail).keys()).hasSize(1);
    assertThat(keys("a.md", "ghp_" + tail.substring(1)).keys()).isEmpty();
  }

  @Test
  void aKeyKeepsItsAddressInTomlWithAnErrorElsewhere() {
    StoredKeys found = keys("c.toml", "url = 'https://a.test'\ntoken = 'KEY!'\nbroken = = 1\n");
    assertThat(found.withPlaceholders()).doesNotContain(KEY);
    assertThat(found.keys())
        .singleElement()
        .satisfies(key -> assertThat(key.address).hasValue("https://a.test"));
  }
}
