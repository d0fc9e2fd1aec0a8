-- Calls, tables, floats, strings and sorting, in proportion to the argument.
local scale = tonumber(...)

local function fib(n)
  if n < 2 then return n end
  return fib(n - 1) + fib(n - 2)
end

local function tree(depth)
  if depth == 0 then return {} end
  return { tree(depth - 1), tree(depth - 1) }
end

local function size(node)
  if not node[1] then return 1 end
  return 1 + size(node[1]) + size(node[2])
end

local function escapes(side)
  local total = 0
  for row = 1, side do
    for column = 1, side do
      local x, y, a, b = 0.0, 0.0, 3 * column / side - 2, 2 * row / side - 1
      for _ = 1, 50 do
        x, y = x * x - y * y + a, 2 * x * y + b
        if x * x + y * y > 4 then total = total + 1 break end
      end
    end
  end
  return total
end

local function words(count)
  local list, seen, seed = {}, {}, 7
  for i = 1, count do
    seed = (seed * 1103515245 + 12345) % 2147483648
    list[i] = string.format("w%x", seed >> 18)
  end
  for word in table.concat(list, " "):gmatch("%w+") do seen[word] = (seen[word] or 0) + 1 end
  table.sort(list, function(a, b) return a < b end)
  return list[count // 2] .. ":" .. seen[list[1]]
end

for round = 1, scale do
  print(round, fib(24), size(tree(13)), escapes(90), words(8000))
end
