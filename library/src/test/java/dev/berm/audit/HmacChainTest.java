package dev.berm.audit;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.HexFormat;
import java.util.Random;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.junit.jupiter.api.Test;

class HmacChainTest {
  @Test
  void eachHashIsTheHmacOfTheOneBeforeAndTheRecord() throws Exception {
    Random random = new Random(1);
    byte[] key = new byte[32];
    random.nextBytes(key);
    Mac mac = Mac.getInstance("HmacSHA256");
    mac.init(new SecretKeySpec(key, "HmacSHA256"));
    HmacChain chain = new HmacChain(key, "run");
    byte[] before = "run".getBytes(US_ASCII);
    for (int i = 0; i < 200; i++) {
      byte[] record = new byte[i];
      random.nextBytes(record);
      mac.update(before);
      before = chain.hashOf(record, i);
      assertThat(new String(before, US_ASCII))
          .isEqualTo(HexFormat.of().formatHex(mac.doFinal(record), 0, 16));
      chain.advance(before);
    }
  }
}
