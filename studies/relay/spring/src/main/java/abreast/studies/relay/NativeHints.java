package abreast.studies.relay;

import java.util.List;
import org.apache.kafka.clients.consumer.CooperativeStickyAssignor;
import org.apache.kafka.clients.consumer.RangeAssignor;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.utils.internals.AppInfoParser;
import org.springframework.aot.hint.MemberCategory;
import org.springframework.aot.hint.RuntimeHints;
import org.springframework.aot.hint.RuntimeHintsRegistrar;

/** What the Kafka and HTTP clients load by name, which a native image must be told about. */
class NativeHints implements RuntimeHintsRegistrar {
  private static final List<Class<?>> LOADED_BY_NAME =
      List.of(
          ByteArrayDeserializer.class,
          CooperativeStickyAssignor.class,
          RangeAssignor.class,
          AppInfoParser.AppInfo.class,
          AppInfoParser.AppInfoMBean.class);

  @Override
  public void registerHints(RuntimeHints hints, ClassLoader classLoader) {
    for (Class<?> type : LOADED_BY_NAME) {
      hints
          .reflection()
          .registerType(
              type,
              MemberCategory.INVOKE_PUBLIC_CONSTRUCTORS,
              MemberCategory.INVOKE_PUBLIC_METHODS);
    }
    hints
        .resources()
        .registerPattern("kafka/kafka-version.properties")
        .registerPattern("org/apache/hc/*/version.properties")
        .registerPattern("org/publicsuffix/list/effective_tld_names.dat");
  }
}
