import QtQuick

// For a Repeater over `count` whose delegates read `seen[index]`. Given the list itself, it would
// rebuild them at each change, and the keyboard would lose its place whenever a balance moved.
Item {
    required property var items
    property var seen: []
    property int count: 0

    function follow(): void {
        // A delegate on its way out still finds its old entry.
        seen = Object.assign(seen.slice(), Array.from(items));
        count = items.length;
    }

    visible: false
    onItemsChanged: follow()
    Component.onCompleted: follow()
}
