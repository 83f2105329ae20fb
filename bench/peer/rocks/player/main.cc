// Plays the benchmark's scripts on RocksDB, through its wide-column API. workload/script.go has their format.
//
//   player DIRECTORY VALUES_FILE MEMORY_BYTES FIELDS FIELD_BYTES lz4|none
//
// Each line of standard input is a command, which is answered by a line with a number:
//
//   script N   N files follow, a line each, with the steps of N callers
//   once       every caller takes all its steps
//   round MS   the callers go on from where they were for MS milliseconds; the answer is calls a second
//   compact    all the data is merged into one level
//
// An error or a wrong answer ends the program.

#include <rocksdb/cache.h>
#include <rocksdb/db.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/table.h>

#include <atomic>
#include <chrono>
#include <cstring>
#include <fstream>
#include <iostream>
#include <sstream>
#include <thread>

namespace {

using rocksdb::Slice;

[[noreturn]] void fail(const std::string& reason) {
  std::cerr << reason << std::endl;
  std::_Exit(1);
}

void check(const rocksdb::Status& status) {
  if (!status.ok()) fail(status.ToString());
}

std::string readFile(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) fail("cannot read " + path);
  std::ostringstream contents;
  contents << file.rdbuf();
  return contents.str();
}

// Two thirds of the memory cache blocks, and the rest is two memtables.
rocksdb::Options tuned(size_t memory, bool compress) {
  rocksdb::BlockBasedTableOptions table;
  table.block_cache = rocksdb::HyperClockCacheOptions(memory / 3 * 2, 0).MakeSharedCache();
  table.block_size = 8 << 10;
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  table.data_block_index_type = rocksdb::BlockBasedTableOptions::kDataBlockBinaryAndHash;

  rocksdb::Options options;
  options.create_if_missing = true;
  options.IncreaseParallelism(std::max(2u, std::thread::hardware_concurrency()));
  options.write_buffer_size = memory / 6;
  options.max_write_buffer_number = 2;
  options.memtable_whole_key_filtering = true;
  options.memtable_prefix_bloom_size_ratio = 0.02;
  options.compression = compress ? rocksdb::kLZ4Compression : rocksdb::kNoCompression;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  return options;
}

struct Table {
  std::unique_ptr<rocksdb::DB> db;
  std::string noise;  // values are slices of it
  std::vector<std::string> qualifiers;
  size_t fieldBytes;

  Slice value(uint64_t row, size_t field) const {
    uint64_t hash = (row * qualifiers.size() + field + 1) * 0x9E3779B97F4A7C15;
    return {noise.data() + (hash >> 32) % (noise.size() - fieldBytes), fieldBytes};
  }

  void checkRow(const rocksdb::WideColumns& columns) const {
    size_t bytes = 0;
    for (const auto& column : columns) bytes += column.value().size();
    if (columns.size() != qualifiers.size() || bytes != qualifiers.size() * fieldBytes) fail("wrong answer: a row is not whole");
  }
};

class Caller {
 public:
  Caller(const Table& table, std::string steps) : table_(table), db_(*table.db), steps_(std::move(steps)) { synced_.sync = true; }

  bool ended() const { return at_ == steps_.size(); }

  void call() {
    if (ended()) at_ = 0;
    for (;;) {
      char action = steps_[at_];
      uint32_t n;
      std::memcpy(&n, &steps_[at_ + 1], sizeof n);
      at_ += 1 + sizeof n;
      Slice key = takeText(), end = takeText();
      switch (action) {
        case 'G': return get(key);
        case 'S': return scan(key, end, n);
        case 'A': add(key, n); continue;
        case 'P': add(key, n); return commit();
        case 'U':
        case 'R': return update(key, n);
        default: fail("unknown action");
      }
    }
  }

 private:
  Slice takeText() {
    Slice text(&steps_[at_ + 1], static_cast<uint8_t>(steps_[at_]));
    at_ += 1 + text.size();
    return text;
  }

  void get(Slice key) {
    check(db_.GetEntity(reading_, db_.DefaultColumnFamily(), key, &row_));
    table_.checkRow(row_.columns());
  }

  void scan(Slice start, Slice end, uint32_t most) {
    rocksdb::ReadOptions options;
    options.iterate_upper_bound = end.empty() ? nullptr : &end;
    options.fill_cache = most <= 1000;
    std::unique_ptr<rocksdb::Iterator> rows(db_.NewIterator(options));
    uint32_t count = 0;
    for (rows->Seek(start); rows->Valid(); rows->Next()) {
      table_.checkRow(rows->columns());
      if (++count == most && end.empty()) break;
    }
    check(rows->status());
    if (end.empty() ? count == 0 : count != most) fail("wrong answer: a scan had " + std::to_string(count) + " rows");
  }

  void add(Slice key, uint32_t row) {
    columns_.clear();
    for (size_t field = 0; field < table_.qualifiers.size(); field++) columns_.emplace_back(table_.qualifiers[field], table_.value(row, field));
    check(batch_.PutEntity(db_.DefaultColumnFamily(), key, columns_));
  }

  // An entity can only be replaced whole. No lock is taken, so of two updates to a row at once, one may be lost.
  void update(Slice key, uint32_t n) {
    get(key);
    columns_ = row_.columns();
    size_t field = n % columns_.size();
    columns_[field].value() = table_.value(n, field);
    check(batch_.PutEntity(db_.DefaultColumnFamily(), key, columns_));
    commit();
  }

  void commit() {
    check(db_.Write(synced_, &batch_));
    batch_.Clear();
  }

  const Table& table_;
  rocksdb::DB& db_;
  std::string steps_;
  size_t at_ = 0;
  rocksdb::ReadOptions reading_;
  rocksdb::WriteOptions synced_;
  rocksdb::PinnableWideColumns row_;
  rocksdb::WideColumns columns_;
  rocksdb::WriteBatch batch_;
};

using Callers = std::vector<std::unique_ptr<Caller>>;

void once(Callers& callers) {
  std::vector<std::jthread> threads;
  for (auto& caller : callers) {
    threads.emplace_back([&caller] {
      while (!caller->ended()) caller->call();
    });
  }
}

double round(Callers& callers, std::chrono::milliseconds length) {
  std::atomic<bool> over = false;
  std::atomic<int64_t> total = 0;
  auto start = std::chrono::steady_clock::now();
  std::vector<std::jthread> threads;
  for (auto& caller : callers) {
    threads.emplace_back([&] {
      int64_t calls = 0;
      do {
        caller->call();
        calls++;
      } while (!over.load(std::memory_order_relaxed));
      total += calls;
    });
  }
  std::this_thread::sleep_until(start + length);
  over = true;
  threads.clear();
  return total / std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 7) fail("usage: player DIRECTORY VALUES_FILE MEMORY_BYTES FIELDS FIELD_BYTES lz4|none");
  Table table{.noise = readFile(argv[2]), .fieldBytes = std::stoul(argv[5])};
  for (int field = 0; field < std::stoi(argv[4]); field++) table.qualifiers.push_back("field" + std::to_string(field));
  check(rocksdb::DB::Open(tuned(std::stoull(argv[3]), std::string(argv[6]) == "lz4"), argv[1], &table.db));

  Callers callers;
  for (std::string line; std::getline(std::cin, line);) {
    std::string command;
    int argument = 0;
    std::istringstream(line) >> command >> argument;
    double answer = 0;
    if (command == "script") {
      callers.clear();
      while (argument-- > 0 && std::getline(std::cin, line)) callers.push_back(std::make_unique<Caller>(table, readFile(line)));
    } else if (command == "once") {
      once(callers);
    } else if (command == "round") {
      answer = round(callers, std::chrono::milliseconds(argument));
    } else if (command == "compact") {
      check(table.db->CompactRange({}, nullptr, nullptr));
    } else {
      fail("unknown command " + command);
    }
    std::cout << answer << std::endl;
  }
  callers.clear();
  check(table.db->Close());
}
