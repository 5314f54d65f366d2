import java.util.zip.CRC32;

/** Spends nearly all of its time in the JVM's own code for CRC-32, which only sum calls. */
public class Checksum {
    static long result;

    static long sum(byte[] data) {
        CRC32 crc = new CRC32();
        crc.update(data);
        return crc.getValue();
    }

    static void repeat(byte[] data, int times) {
        for (int i = 0; i < times; i++) {
            result += sum(data);
        }
    }

    public static void main(String[] args) {
        for (int i = 0; i < 20_000; i++) {
            repeat(new byte[64], 2);
        }
        System.out.println("ready");
        byte[] data = new byte[1 << 16];
        while (true) {
            repeat(data, 100);
        }
    }
}
