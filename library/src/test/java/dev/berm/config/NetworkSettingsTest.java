package dev.berm.config;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.HostName;
import dev.berm.core.rules.NetworkRules;
import org.junit.jupiter.api.Test;

class NetworkSettingsTest {
  private final NetworkRules rules =
      NetworkSettings.rules(
          MergedSettings.of(
              MergedSettings.parse(
                  """
                  [network]
                  allow = ["db.corp:5432", "other.corp"]
                  private = ["db.corp:5432", "unlisted.corp", "fd12::/16"]
                  """,
                  "test")));

  private boolean mayDial(String to, String address) {
    return rules.mayDial(Endpoint.parse(to), HostName.address(address), false).allowed();
  }

  @Test
  void aHostInPrivateOpensPrivateNetworksForThatAllowedHostAlone() {
    assertThat(mayDial("db.corp:5432", "10.1.2.3")).isTrue();
    assertThat(mayDial("db.corp:5432", "127.0.0.1")).isFalse();
    assertThat(mayDial("db.corp:5432", "169.254.1.1")).isFalse();
    assertThat(mayDial("other.corp:443", "10.1.2.3")).isFalse();
    assertThat(mayDial("other.corp:443", "fd12::1")).isTrue();
    assertThat(mayDial("unlisted.corp:443", "10.1.2.3")).isFalse();
  }
}
