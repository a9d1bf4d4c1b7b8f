"""A small file in each language, and its symbols as `lines kind path`."""

SAMPLES = {
    "a.py": (
        """\
import os
LIMIT = 3
double = lambda x: 2 * x

@dataclass
class Cart:
    items: list

    @overload
    def add(self, a: int): ...
    @overload
    async def add(self, a: str):
        self.last = local = a
        def inner(): pass

if os.name:
    def either(): pass
""",
        "2 variable LIMIT, 3 function double, 5-14 class Cart, 7 field Cart/items, "
        "9-10 method Cart/add[0], 11-14 method Cart/add[1], 13 field Cart/last, "
        "14 function Cart/add/inner, 17 function either",
    ),
    "a.js": (
        """\
const fs = require("fs");
export const load = async (path) => {
  const local = 1;
};
class Cart {
  #secret = 1;
  onClick = () => {};
  static *each() {}
}
Cart.prototype.old = function () {};
module.exports.run = () => {};
const api = { get() {}, put: function () {}, size: 1 }, other = 2;
test("x", () => { const hidden = 1; });
""",
        "2-4 function load, 5-9 class Cart, 6 field Cart/#secret, 7 method Cart/onClick, "
        "8 method Cart/each, 10 method Cart/old, 11 function run, 12 variable api, "
        "12 method api/get, 12 method api/put, 12 variable other",
    ),
    "a.ts": (
        """\
export function parse(a: string): Cart;
export function parse(a: unknown) { return a; }
@Component({})
export abstract class Cart<T> {
  constructor(private readonly db: Db, plain: number) {}
  @Input()
  total(): number { return 0; }
  abstract save(): void;
}
namespace Shop.Inner { export interface Item { id: string; cost(): number } }
enum Size { Small, Large = 2 }
type Id = string;
""",
        "1 function parse[0], 2 function parse[1], 3-9 class Cart, 5 method Cart/constructor, "
        "5 field Cart/db, 6-7 method Cart/total, 8 method Cart/save, 10 namespace Shop/Inner, "
        "10 interface Shop/Inner/Item, 10 field Shop/Inner/Item/id, "
        "10 method Shop/Inner/Item/cost, 11 enum Size, 11 constant Size/Small, "
        "11 constant Size/Large, 12 type Id",
    ),
    "a.tsx": (
        """\
export const Button: FC<Props> = ({ label }) => <b>{label}</b>;
export default function Page() { return <Button label="a" />; }
const Row = React.memo(forwardRef((props) => { const local = 1; return <tr />; }));
""",
        "1 function Button, 2 function Page, 3 variable Row",
    ),
    "A.java": (
        """\
package shop;
public class Cart {
  private int a, b;
  Cart() {}
  @Override
  public int add(int x) { int local = x; return local; }
  public int add(String x) { return 0; }
  enum Size { SMALL }
  record Item(int id) {}
}
""",
        "2-10 class Cart, 3 field Cart/a, 3 field Cart/b, 4 constructor Cart/Cart, "
        "5-6 method Cart/add[0], 7 method Cart/add[1], 8 enum Cart/Size, "
        "8 constant Cart/Size/SMALL, 9 class Cart/Item, 9 field Cart/Item/id",
    ),
    "a.kt": (
        """\
class Cart(val id: Int, plain: Int) {
    var total = 0
    fun add(x: Int) {
        val local = x
    }
    companion object {
        fun empty() = Cart(0, 0)
    }
}
interface Store {
    fun save()
}
fun String.shout() = uppercase()
val double = { x: Int -> 2 * x }
object Registry
""",
        "1-9 class Cart, 1 field Cart/id, 2 field Cart/total, 3-5 method Cart/add, "
        "7 method Cart/empty, 10-12 interface Store, 11 method Store/save, 13 function shout, "
        "14 function double, 15 object Registry",
    ),
    "a.go": (
        """\
package shop
type Cart[T any] struct {
	Items []T
}
func (c *Cart[T]) Add(x T) { var local int }
func (Cart[T]) Len() int { return 0 }
type (
	Store interface{ Save() error }
	ID    = string
)
const A, B = 1, 2
var Double = func(x int) int { return 2 * x }
func main() {}
""",
        "2-4 struct Cart, 3 field Cart/Items, 5 method Cart/Add, 6 method Cart/Len, "
        "8 interface Store, 8 method Store/Save, 9 type ID, 11 constant A, 11 constant B, "
        "12 function Double, 13 function main",
    ),
    "a.rs": (
        """\
#[derive(Debug)]
pub struct Cart<T> { items: Vec<T> }
impl<T> Cart<T> {
    pub fn new() -> Self { todo!() }
}
impl<'a, T> fmt::Display for &'a crate::shop::Cart<T> {
    fn fmt(&self) {}
}
trait Store { fn save(&self); }
mod tests { fn works() {} }
cfg_net! { pub fn connect() {} }
macro_rules! twice { () => {} }
""",
        "1-2 struct Cart, 2 field Cart/items, 3-5 impl Cart, 4 method Cart/new, 6-8 impl Cart, "
        "7 method Cart/fmt, 9 trait Store, 9 method Store/save, 10 module tests, "
        "10 function tests/works, 11 function connect, 12 macro twice",
    ),
    "a.c": (
        """\
#define LIMIT 3
typedef struct { int count; void (*drop)(void); } cart_t;
typedef struct node { struct node *next; } node_t;
typedef int (*compare_t)(int a, int b);
static char **names(int count);
static char **
names(int count) { int local = 0; return 0; }
API_EXPORT int total(void) { return 0; }
int counter = 0;
""",
        "1 macro LIMIT, 2 type cart_t, 2 field cart_t/count, 2 field cart_t/drop, 3 type node_t, "
        "3 struct node, 3 field node/next, 4 type compare_t, 5 function names[0], "
        "6-7 function names[1], 8 function total, 9 variable counter",
    ),
    "a.cpp": (
        """\
namespace shop {
template <typename T>
class SHOP_API Cart : public Base {
 public:
  ~Cart();
  int &at(int i) const;
  bool operator==(const Cart &) const { Lock guard(mutex); return true; }
};
template <typename T>
int &Cart<T>::at(int i) const { return items[i]; }
int half(int x);
}
shop::Store::Store() {}
int shop::half(int x) { return x / 2; }
""",
        "1-12 namespace shop, 2-8 class shop/Cart, 5 method shop/Cart/~Cart, "
        "6 method shop/Cart/at[0], 7 method shop/Cart/operator==, 9-10 method shop/Cart/at[1], "
        "11 function shop/half[0], 13 method shop/Store/Store, 14 function shop/half[1]",
    ),
    "a.cs": (
        """\
namespace Shop.Core {
  public class Cart {
    private int count;
    public int Total { get; set; }
    [Obsolete]
    public void Add(int x) { void Local() {} }
    public void Add(string x) {}
    public static Cart operator +(Cart a, Cart b) => a;
  }
}
""",
        "1-10 namespace Shop/Core, 2-9 class Shop/Core/Cart, 3 field Shop/Core/Cart/count, "
        "4 property Shop/Core/Cart/Total, 5-6 method Shop/Core/Cart/Add[0], "
        "6 function Shop/Core/Cart/Add/Local, 7 method Shop/Core/Cart/Add[1], "
        "8 method Shop/Core/Cart/operator+",
    ),
    "a.rb": (
        """\
module Shop
  class Web::Cart < Base
    LIMIT = 3
    attr_reader :items, :total
    def empty?
      true
    end
    def self.load; end
    class << self
      def [](key); end
    end
  end
end
""",
        "1-13 module Shop, 2-12 class Shop/Web/Cart, 3 constant Shop/Web/Cart/LIMIT, "
        "4 field Shop/Web/Cart/items, 4 field Shop/Web/Cart/total, "
        "5-7 method Shop/Web/Cart/empty?, 8 method Shop/Web/Cart/load, 10 method Shop/Web/Cart/[]",
    ),
    "a.php": (
        """\
<?php
namespace Shop;
final class Cart {
    const LIMIT = 3;
    private array $items = [];
    public function __construct(private Db $db) {}
}
trait Saves { public function save() {} }
function total() {}
""",
        "3-7 class Cart, 4 constant Cart/LIMIT, 5 field Cart/items, 6 method Cart/__construct, "
        "6 field Cart/db, 8 trait Saves, 8 method Saves/save, 9 function total",
    ),
    "a.sh": (
        """\
LIMIT=3
build-all() {
  local target=$1
}
function clean { :; }
""",
        "1 variable LIMIT, 2-4 function build-all, 5 function clean",
    ),
}
