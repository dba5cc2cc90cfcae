import QtQuick
import QtQuick.Layouts
import QtQuick.Templates as T
import ".."

// A centred column that scrolls, and keeps whatever has the keyboard in view.
Flickable {
    id: scroll

    property int padding: Theme.xl
    property int topPadding: padding
    property int maximum: 760
    property alias spacing: column.spacing
    property bool follows: false  // keeps to the end as content grows, until scrolled back
    property bool atEnd: true
    property bool ringed: activeFocusOnTab  // false where a frame around it shows the focus
    default property alias content: column.data
    readonly property Item focused: Window.activeFocusItem

    function scrollTo(y: real): void {
        contentY = Math.max(0, Math.min(y, contentHeight - height));
    }

    function reveal(item: Item): void {
        let ancestor = item;
        while (ancestor && ancestor !== column)
            ancestor = ancestor.parent;
        if (!ancestor)
            return;
        const top = item.mapToItem(contentItem, 0, 0).y;
        scrollTo(Math.min(top - Theme.xxl, Math.max(contentY, top + item.height + Theme.l - height)));
    }

    Layout.fillWidth: true
    Layout.fillHeight: true
    implicitHeight: contentHeight
    contentHeight: column.implicitHeight + topPadding + padding
    clip: true
    boundsBehavior: Flickable.StopAtBounds
    acceptedButtons: Qt.NoButton
    activeFocusOnTab: contentHeight > height || activeFocus  // there may be no control in it
    T.ScrollBar.vertical: Bar {}
    Accessible.role: Accessible.Pane
    Accessible.name: qsTr("Scrolling content")
    onFocusedChanged: reveal(focused)
    onContentYChanged: atEnd = contentY >= contentHeight - height - 1
    onContentHeightChanged: if (follows && atEnd) scrollTo(contentHeight)
    onHeightChanged: if (follows && atEnd) scrollTo(contentHeight)

    Keys.onPressed: event => {
        const step = ({ [Qt.Key_Down]: 48, [Qt.Key_Up]: -48, [Qt.Key_PageDown]: height * 0.8, [Qt.Key_PageUp]: -height * 0.8 })[event.key];
        event.accepted = step !== undefined;
        if (event.accepted)
            scrollTo(contentY + step);
    }

    FocusRing {
        parent: scroll
        anchors.margins: 2
        visible: scroll.ringed && scroll.activeFocus
    }
    ColumnLayout {
        id: column
        x: Math.round((scroll.width - width) / 2)
        y: scroll.topPadding
        width: Math.min(scroll.width - 2 * scroll.padding, scroll.maximum)
        spacing: Theme.l
    }
}
