package dev.berm.cli.command;

import dev.berm.BermException;
import dev.berm.core.os.Quantity;
import dev.berm.server.ApiKey;
import dev.berm.server.ApiKeyStore;
import dev.berm.server.Quota;
import dev.berm.server.StoredData;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.stream.Stream;

/** {@code berm keys}. */
record KeysCommand(HostEnvironment host, Arguments arguments, Console console)
    implements Subcommand {
  private static final String USAGE =
      "keys [add NAME [OPTIONS] | revoke NAME | storage | purge ID]";

  static List<Option> quotaOptions() {
    return Quota.NAMES.stream().map(Quota::flag).map(Option::valued).toList();
  }

  static Quota quota(Arguments arguments) {
    Map<String, String> given = new TreeMap<>();
    Quota.NAMES.forEach(name ->
        arguments
            .value(Option.valued(Quota.flag(name)))
            .ifPresent(amount -> given.put(name, amount)));
    return new Quota(given);
  }

  static final List<Option> OPTIONS =
      Stream.concat(quotaOptions().stream(), Stream.of(Option.JSON)).toList();

  @Override
  public int run() {
    Quota quota = quota(arguments);
    ApiKeyStore store = new ApiKeyStore(host, quota);
    int count = arguments.words().stream().findFirst().orElse("").equals("storage") ? 1 : 2;
    List<String> words =
        arguments.words().isEmpty() ? List.of("") : arguments.words(count, count, USAGE);
    if (!words.getFirst().equals("add") && !quota.given().isEmpty()) {
      throw new BermException("a key gets its quotas when it is added; write: berm " + USAGE);
    }
    switch (words.getFirst()) {
      case "" -> list(store.stored(), arguments.has(Option.JSON));
      case "add" -> console.print(store.add(words.get(1), quota));
      case "revoke" -> store.revoke(words.get(1));
      case "storage" -> listStorage(store, arguments.has(Option.JSON));
      case "purge" -> new StoredData(host, console::say).purge(words.get(1));
      default ->
          throw new BermException("unexpected \"" + words.getFirst() + "\"; write: berm " + USAGE);
    }
    return 0;
  }

  private void list(List<ApiKey> keys, boolean json) {
    if (json) {
      console.printJson(Json.object("keys", keys.stream().map(KeysCommand::json).toList()));
    } else if (keys.isEmpty()) {
      console.say("there is no key yet; run: berm keys add NAME");
    } else {
      console.printTable("", keys.stream().map(KeysCommand::row).toList());
    }
  }

  private void listStorage(ApiKeyStore store, boolean json) {
    List<StoredData.Usage> all = new StoredData(host, console::say).usage();
    if (json) {
      console.printJson(
          Json.object("storage", all.stream().map(usage -> json(usage, store)).toList()));
    } else if (all.isEmpty()) {
      console.say("no key has a paused sandbox or a snapshot on this machine");
    } else {
      console.printTable("", all.stream().map(usage -> row(usage, store)).toList());
    }
  }

  private static Map<String, Object> json(StoredData.Usage usage, ApiKeyStore store) {
    return Json.object(
        "id", usage.owner(),
        "name", store.nameOf(usage.owner()).orElse(null),
        "sandboxes", usage.sandboxes(),
        "snapshots", usage.snapshots(),
        "bytes", usage.bytes());
  }

  private static List<String> row(StoredData.Usage usage, ApiKeyStore store) {
    return List.of(
        usage.owner(),
        store.nameOf(usage.owner()).orElse("(unknown key)"),
        usage.sandboxes() + " paused",
        Quantity.count(usage.snapshots(), "snapshot"),
        Quantity.roughSize(usage.bytes()));
  }

  private static Map<String, Object> json(ApiKey key) {
    return Json.object("name", key.name(), "revoked", key.revoked(), "quota", key.quota().given());
  }

  private static List<String> row(ApiKey key) {
    StringJoiner quota = new StringJoiner(" ");
    key.quota().given().forEach((name, amount) -> quota.add(Quota.flag(name) + " " + amount));
    return List.of(key.name(), key.revoked() ? "revoked" : "valid", quota.toString());
  }
}
