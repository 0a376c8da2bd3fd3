// Runs a function of each format inside a block of each entry point and format: node blocks.cjs
const ENTRIES = ['', '/ec2', '/auto-scaling', '/plugin', '/wait'];
const loaders = { import: (name) => import(name), require: module.require.bind(module) };

async function main() {
  const results = [];
  for (const [outer, loadBlock] of Object.entries(loaders)) {
    for (const [inner, loadFunction] of Object.entries(loaders)) {
      for (const entry of ENTRIES) {
        for (const other of ['', '/wait']) {
          const { withSettleOptions } = await loadBlock(`aws-settle${entry}`);
          const { waitFor } = await loadFunction(`aws-settle${other}`);
          const reason = await withSettleOptions({ timeoutMs: 0 }, () => waitFor(() => 'ran')).catch(
            (error) => error.reason,
          );
          results.push({ outer, entry, inner, other, reason });
        }
      }
    }
  }
  const inTesting = 'withSettleOptions' in (await import('aws-settle/testing'));
  console.log(
    JSON.stringify({ pairs: results.length, missed: results.filter(({ reason }) => reason !== 'timeout'), inTesting }),
  );
}
main();
