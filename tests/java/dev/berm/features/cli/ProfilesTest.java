package dev.berm.features.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.GatewayFixture;
import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import dev.berm.state.Json;
import org.junit.jupiter.api.Test;

/** The user's own profiles, and {@code berm profiles}. */
@OneUser
class ProfilesTest extends KernelFixture {
  @Test
  void aWrittenProfileIsListedShownAndSelected() throws Exception {
    write("~/data/file", "text");
    write("~/bin/report", "#!/bin/sh\ncat ~/data/file; echo \" $MODE\"\n");
    env.put("PATH", path("~/bin") + ":" + env.get("PATH"));
    assertThat(berm("run", "report").err()).contains("No such file");
    berm(
            "profiles",
            "write",
            "report",
            "--read",
            "../data",
            "--env",
            "MODE=a \"b\"",
            "--memory",
            "1G")
        .exits(0);
    assertThat(berm("run", "report").ok()).isEqualTo("text a \"b\"");
    assertThat(confined("report", "--profile", "report").ok()).startsWith("text");
    assertThat(berm("profiles").ok())
        .contains("aider", "gradle", "~/.config/berm/profiles/report.toml");
    assertThat(Json.list(berm("profiles", "--json").json(), "profiles"))
        .last()
        .asString()
        .contains("name=report", "built_in=false");
    assertThat(berm("profiles", "show", "report").ok())
        .contains("read = [\"~/data\"]", "memory = \"1G\"");
    confined("echo >>~/.config/berm/profiles/report.toml", "--profile", "report", "--write", "~")
        .failsWith("report.toml");

    berm("profiles", "write", "report").isRefused("exists already");
    berm("profiles", "write", "../config").isRefused("cannot name a profile");
    berm("profiles", "write", "other", "--allow-host", "https://a.test/").isRefused("is a URL");
    berm("profiles", "show", "reprot").isRefused("did you mean \"report\"");
    assertThat(unconfined("ls ~/.config/berm/profiles").ok()).isEqualTo("report.toml");
  }

  @Test
  void aUsersProfileAddsToBermsAndOnlyProvidersWithAKeyAreAllowed() throws Exception {
    write("~/.config/berm/profiles/aider.toml", "network.allow = ['allowed.test']");
    env.put("OPENAI_API_KEY", GatewayFixture.SECRET);
    berm("why", "--profile", "aider", "host", "allowed.test").exits(0);
    berm("why", "--profile", "aider", "host", "api.openai.com").exits(0);
    berm("why", "--profile", "aider", "host", "api.anthropic.com").exits(1);
    berm("why", "--profile", "aider", "--host-port", "11434", "host", "api.openai.com").exits(1);
    assertThat(confined("echo $OPENAI_API_KEY", "--profile", "aider").ok())
        .isNotEmpty()
        .doesNotContain(GatewayFixture.SECRET);
  }

  @Test
  void aCacheIsReadAndNeverChanged() throws Exception {
    write("~/store/old", "host's");
    write("p.toml", "files.cache = ['~/store']");
    assertThat(
            confined(
                    "cd ~/store && cat old && echo private >old && touch new", "--policy", "p.toml")
                .ok())
        .isEqualTo("host's");
    assertThat(unconfined("cd ~/store && ls && cat old").ok()).isEqualTo("old\nhost's");
    write("p.toml", "files.cache = ['~']");
    confined("true", "--policy", "p.toml").isRefused("cannot be a cache");
  }
}
